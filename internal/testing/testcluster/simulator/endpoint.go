package simulator

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
)

// KubeletPort is where the API server looks for the kubelet of a node that names no port.
const KubeletPort = 10250

const (
	streamIdleTimeout     = time.Hour
	streamCreationTimeout = 30 * time.Second
)

// ServeKubelet answers the API server's requests for exec, port-forward and logs until Stop, at the loopback address that it returns.
func (s *Simulator) ServeKubelet(config *tls.Config) (address string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/exec/{namespace}/{pod}/{container}", s.inSandbox(serveExec))
	mux.HandleFunc("/portForward/{namespace}/{pod}", s.inSandbox(servePortForward))
	mux.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", s.inSandbox(serveLog))
	server := &http.Server{
		Handler: mux, ErrorLog: log.New(io.Discard, "", 0),
		ConnContext: func(_ context.Context, conn net.Conn) context.Context {
			return conn.(*tls.Conn).NetConn().(*watchedConn).ctx
		},
	}
	context.AfterFunc(s.lifetime, func() { server.Close() })
	s.running.Go(func() { _ = server.Serve(tls.NewListener(watchingListener{listener, s.lifetime}, config)) }) // ends with Close
	return listener.Addr().String(), nil
}

func (s *Simulator) inSandbox(serve func(http.ResponseWriter, *http.Request, sandbox)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// The cache may lag behind what the caller has seen.
		pod, err := s.client.CoreV1().Pods(r.PathValue("namespace")).Get(r.Context(), r.PathValue("pod"), metav1.GetOptions{})
		if err != nil {
			http.Error(w, "pod does not exist", http.StatusNotFound)
			return
		}
		s.mu.Lock()
		programs := s.programs[pod.Namespace]
		s.mu.Unlock()
		serve(w, r, sandbox{ctx: r.Context(), pod: pod, programs: programs})
	}
}

func serveExec(w http.ResponseWriter, r *http.Request, b sandbox) {
	container, command := r.PathValue("container"), r.URL.Query()[corev1.ExecCommandParam]
	options, err := remotecommand.NewOptions(r)
	switch {
	case err != nil || len(command) == 0:
		http.Error(w, "a command and a stream are required", http.StatusBadRequest)
	case !b.runs(container):
		http.Error(w, fmt.Sprintf("container not found (%q)", container), http.StatusInternalServerError)
	default:
		remotecommand.ServeExec(w, r, b, b.pod.Name, string(b.pod.UID), container, command, options,
			streamIdleTimeout, streamCreationTimeout, remotecommand.SupportedStreamingProtocols)
	}
}

func serveLog(w http.ResponseWriter, r *http.Request, b sandbox) {
	if b.programs.Log != nil {
		fmt.Fprint(w, b.programs.Log(b.pod, r.PathValue("container")))
	}
}

func servePortForward(w http.ResponseWriter, r *http.Request, b sandbox) {
	options, err := portforward.NewV4Options(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	portforward.ServePortForward(w, r, b, b.pod.Name, string(b.pod.UID), options, streamIdleTimeout, streamCreationTimeout, portforward.SupportedProtocols)
}

// watchingListener ties each connection to a context, since net/http forgets those that are upgraded.
type watchingListener struct {
	net.Listener
	lifetime context.Context
}

func (l watchingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(l.lifetime)
	context.AfterFunc(ctx, func() { conn.Close() })
	return &watchedConn{conn, ctx, cancel}, nil
}

type watchedConn struct {
	net.Conn
	ctx    context.Context
	cancel context.CancelFunc
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	// net/http interrupts its own read with a deadline when it upgrades.
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.cancel()
	}
	return n, err
}

func (c *watchedConn) Close() error {
	defer c.cancel()
	return c.Conn.Close()
}
