// Package web is the live page. A cluster's client and a Guard go in, and an http.Handler comes out.
// Every view is HTML that the server renders from a control.Board, and sends again whenever it changes.
//
// The page shows what the records hold. A group's leader is looked up when a member changes, and its gates are asked
// before a member restarts, so each reply is shown with its age. The history keeps diffs only up to a size, and the
// page says where one was cut.
package web

import (
	"context"
	"embed"
	"net/http"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/kube"
)

//go:embed static
var staticFiles embed.FS

// Guard decides who gets in, and as whom.
type Guard interface {
	// base is the path under which the page is served. It has no slash at its end.
	base() string
	// admit returns the user of a request. If it returns nil, it has answered the request itself.
	admit(w http.ResponseWriter, r *http.Request) *user
}

// Options say what a page shows.
type Options struct {
	Client *kube.Client
	// Namespace is "" for all.
	Namespace string
	// Cluster names the cluster, for people.
	Cluster string
	Guard   Guard
}

type server struct {
	Options
	board *control.Board
	// discoveries paces the reading of the cluster's kinds.
	discoveries rate.Sometimes
	// receipts holds what an action has just done, by receipt.
	receipts *cache.Expiring
}

// contentPolicy allows only our own script and style, so that text which escaped its quoting could still do nothing.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// NewHandler returns the page. It follows the cluster until ctx ends.
func NewHandler(ctx context.Context, options Options) http.Handler {
	s := &server{Options: options, board: control.Watch(ctx, options.Client, options.Namespace), receipts: cache.NewExpiring()}
	s.discoveries.Interval = time.Minute
	routes := http.StripPrefix(s.Guard.base(), s.routes())
	protected := http.NewCrossOriginProtection().Handler(routes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin") // the address may hold the secret
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if admitted := s.Guard.admit(w, r); admitted != nil {
			protected.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, admitted)))
		}
	})
}

type userKey struct{}

func (s *server) routes() http.Handler {
	const sync = "/syncs/{namespace}/{name}"
	mux := http.NewServeMux()
	mux.Handle("GET /static/{file}", http.FileServerFS(staticFiles))
	mux.Handle("GET /{$}", s.live(overview))
	mux.Handle("GET /promotion", s.live(promotion))
	mux.Handle("GET "+sync, s.live(ofSync(planView)))
	mux.Handle("GET "+sync+"/step", s.live(ofSync(stepView)))
	mux.Handle("GET "+sync+"/objects", s.live(ofSync(objectsView)))
	mux.Handle("GET "+sync+"/object", s.live(ofSync(objectView)))
	mux.Handle("GET "+sync+"/groups/{group}", s.live(ofSync(groupView)))
	mux.Handle("GET "+sync+"/trust/{domain}", s.live(ofSync(trustView)))
	mux.Handle("GET "+sync+"/history", s.live(ofSync(historyView)))
	mux.Handle("GET "+sync+"/do/{action}", s.live(ofSync(confirmView)))
	mux.Handle("POST "+sync+"/do/{action}", s.once(ofSync(act)))
	mux.Handle("GET /", s.once(func(*request) page { return notFound("There is no page at this address.") }))
	return mux
}
