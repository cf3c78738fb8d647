package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// heartbeat tells the browser that the connection still works. static/page.js gives up after missing three.
const heartbeat = 2 * time.Second

func isStream(r *http.Request) bool { return r.Header.Get("Accept") == "text/event-stream" }

// live serves a view as a document, or, at the same address, as a stream of its versions.
func (s *server) live(show view) http.HandlerFunc {
	return func(w http.ResponseWriter, httpRequest *http.Request) {
		if isStream(httpRequest) {
			s.stream(w, httpRequest, show)
			return
		}
		// A page that is opened as the process starts should not flash "loading".
		if first := s.board.Latest(); !first.IsLoaded && first.Err == nil {
			select {
			case <-first.Superseded:
			case <-time.After(time.Second):
			}
		}
		r := s.newRequest(httpRequest)
		r.respond(w, r.evaluate(show), true)
	}
}

// stream sends a view whenever it has changed. While nothing does, it makes no request.
func (s *server) stream(w http.ResponseWriter, httpRequest *http.Request, show view) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	control := http.NewResponseController(w)
	send := func(text string) bool {
		_ = control.SetWriteDeadline(time.Now().Add(time.Minute)) // a test's recorder has none
		_, err := fmt.Fprint(w, text)
		return err == nil && control.Flush() == nil
	}
	var last []byte
	for {
		r := s.newRequest(httpRequest)
		main, err := r.render("main", r.evaluate(show), true)
		if err != nil {
			return
		}
		if !bytes.Equal(main, last) {
			text, _ := json.Marshal(string(main)) // one line, whatever the page holds
			if !send("retry: 1000\ndata: " + string(text) + "\n\n") {
				return
			}
			last = main
		}
		if !r.awaitChange(func() bool { return send("event: heartbeat\ndata:\n\n") }) {
			return
		}
	}
}

// awaitChange returns true once the view may differ, and false if the stream is to end.
func (r *request) awaitChange(beat func() bool) bool {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for seen := r.snapshot; ; {
		select {
		case <-r.http.Context().Done():
			return false
		case <-r.user.sessionEnded:
			return false
		case <-ticker.C:
			if !beat() {
				return false
			}
			if r.err != nil {
				return true // try again
			}
		case <-seen.Superseded:
			seen = r.board.Latest()
			// The view of one sync may ask the cluster for logs, so the changes of other syncs must not renew it.
			isSame := r.known != nil && seen.Find(r.known.Sync) == r.known && seen.Err == nil && r.snapshot.Err == nil
			if !isSame {
				return true
			}
		}
	}
}
