package web

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(templateFunctions).ParseFS(templateFiles, "templates/*.html"))

// page is the result of a view.
type page struct {
	// template is given data.
	template string
	data     any
	title    string
	// status is that of the response. Zero means OK.
	status int
	// bound identifies what a form on the page would act on. Once that changes, the browser keeps what was shown, and
	// disables the form.
	bound string
	// redirect, if set, is where to go instead.
	redirect string
}

// notice is a page with nothing but a message.
type notice struct{ Kind, Title, Text, Back string }

func noticePage(status int, kind, title, text string) page {
	return page{template: "notice", title: title, status: status, data: notice{Kind: kind, Title: title, Text: text}}
}

func notFound(text string) page { return noticePage(http.StatusNotFound, "empty", "Not found", text) }

func forbidden(text string) page {
	return noticePage(http.StatusForbidden, "held", "Not allowed", text)
}

// frame is what every page has around its content.
type frame struct {
	Base, Title, Cluster, User, Bound string
	Content                           template.HTML
	// Outage says why the content may be out of date, and OutageSince since when.
	Outage      string
	OutageSince time.Time
	IsLive      bool
}

// evaluate runs a view, unless there is nothing that it could truthfully show.
func (r *request) evaluate(show view) page {
	switch err := r.snapshot.Err; {
	case r.snapshot.IsLoaded:
	case err == nil:
		return noticePage(http.StatusOK, "working", "Reading the cluster", "The page appears as soon as the API server has answered.")
	case apierrors.IsForbidden(err):
		return forbidden("The page may not read the records of the syncs: " + err.Error() +
			". If you have rights in one namespace only, run `gitops-ops ui -n NAMESPACE`.")
	default:
		return noticePage(http.StatusServiceUnavailable, "failed", "The cluster does not answer", err.Error())
	}
	shown := show(r)
	if r.err != nil {
		return noticePage(http.StatusServiceUnavailable, "failed", "The cluster does not answer", r.err.Error())
	}
	return shown
}

// render executes "document" for a whole page, or "main" for the part that changes.
func (r *request) render(outer string, shown page, isLive bool) ([]byte, error) {
	var content bytes.Buffer
	if err := templates.ExecuteTemplate(&content, shown.template, shown.data); err != nil {
		return nil, err
	}
	around := frame{
		Base: r.Guard.base(), Title: shown.title, Cluster: r.Cluster, User: r.user.Name, Bound: shown.bound, IsLive: isLive,
		Content: template.HTML(content.String()), //nolint:gosec // html/template has just escaped it
	}
	if r.snapshot.IsLoaded && r.snapshot.Err != nil {
		around.Outage, around.OutageSince = r.snapshot.Err.Error(), r.snapshot.ErrSince
	}
	var whole bytes.Buffer
	err := templates.ExecuteTemplate(&whole, outer, around)
	return whole.Bytes(), err
}

func (r *request) respond(w http.ResponseWriter, shown page, isLive bool) {
	if shown.redirect != "" {
		http.Redirect(w, r.http, shown.redirect, http.StatusSeeOther)
		return
	}
	document, err := r.render("document", shown, isLive)
	if err != nil {
		http.Error(w, "The page could not be made: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(shown.status, http.StatusOK))
	_, _ = w.Write(document) // the browser may have gone
}

// once serves a view that is not kept up to date.
func (s *server) once(show view) http.HandlerFunc {
	return func(w http.ResponseWriter, httpRequest *http.Request) {
		const maxFormBytes = 16 << 10
		httpRequest.Body = http.MaxBytesReader(w, httpRequest.Body, maxFormBytes)
		r := s.newRequest(httpRequest)
		r.respond(w, r.evaluate(show), false)
	}
}

func syncPath(sync object.Owner) string {
	return "/syncs/" + url.PathEscape(sync.Namespace) + "/" + url.PathEscape(sync.Name)
}
