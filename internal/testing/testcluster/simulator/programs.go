package simulator

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"
)

// Programs stand in for what runs in a namespace's pods. Each is given the pod as it is now,
// may be called concurrently, and may be nil.
type Programs struct {
	// HTTP is asked at each connection. With no handler, the port refuses it.
	HTTP func(pod *corev1.Pod, port int) http.Handler
	// TLS returns nil for a port that speaks plain HTTP.
	TLS func(pod *corev1.Pod, port int) *tls.Config
	// Exec runs a command. Its context ends when the API server hangs up, or the cluster stops.
	Exec func(ctx context.Context, pod *corev1.Pod, container string, command []string, stdout, stderr io.Writer) (exit int)
	// Log returns what a container has written.
	Log func(pod *corev1.Pod, container string) string
}

// SetPrograms replaces the programs of a namespace's pods, present and future.
func (s *Simulator) SetPrograms(namespace string, programs Programs) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.programs[namespace] = programs
}

// sandbox is the container runtime of one pod, for one request. Its errors are worded as containerd's.
type sandbox struct {
	ctx      context.Context
	pod      *corev1.Pod
	programs Programs
}

func (b sandbox) runs(container string) bool {
	return previousStatus(b.pod, container).State.Running != nil
}

func (b sandbox) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	var handler http.Handler
	if b.programs.HTTP != nil && slices.ContainsFunc(b.pod.Spec.Containers, func(c corev1.Container) bool { return b.runs(c.Name) }) {
		handler = b.programs.HTTP(b.pod, int(port))
	}
	if handler == nil {
		return fmt.Errorf(`failed to execute portforward in network namespace "/var/run/netns/cni-%[1]s": failed to connect to localhost:%[2]d inside namespace "%[1]s", `+
			"IPv4: dial tcp4 127.0.0.1:%[2]d: connect: connection refused IPv6 dial tcp6 [::1]:%[2]d: connect: connection refused", b.pod.UID, port)
	}
	outside, inside := net.Pipe()
	defer outside.Close()
	if b.programs.TLS != nil {
		if config := b.programs.TLS(b.pod, int(port)); config != nil {
			inside = tls.Server(inside, config)
		}
	}
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0), BaseContext: func(net.Listener) context.Context { return b.ctx }}
	_ = server.Serve(&oneConnection{inside}) // returns once the connection is being served
	go func() {
		// Once the program has closed its end, the rest is dropped, so that its last words get out.
		if _, err := io.Copy(outside, stream); err != nil {
			_, _ = io.Copy(io.Discard, stream)
		}
	}()
	defer context.AfterFunc(b.ctx, func() { outside.Close() })()
	_, _ = io.Copy(stream, outside) // fails only when there is nobody left to tell
	return nil
}

func (b sandbox) ExecInContainer(_ context.Context, _, _, container string, command []string,
	_ io.Reader, stdout, stderr io.WriteCloser, _ bool, _ <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	if b.programs.Exec == nil {
		return fmt.Errorf("failed to exec in container: failed to start exec %q: OCI runtime exec failed: exec failed: "+
			"unable to start container process: exec: %q: executable file not found in $PATH: unknown", b.pod.UID, command[0])
	}
	if exit := b.programs.Exec(b.ctx, b.pod, container, command, orDiscard(stdout), orDiscard(stderr)); exit != 0 {
		return utilexec.CodeExitError{Err: fmt.Errorf("error executing command %v, exit code %d", command, exit), Code: exit}
	}
	return nil
}

func orDiscard(stream io.Writer) io.Writer {
	if stream == nil {
		return io.Discard
	}
	return stream
}

// oneConnection is a listener that accepts once.
type oneConnection struct{ conn net.Conn }

func (l *oneConnection) Accept() (conn net.Conn, err error) {
	conn, l.conn = l.conn, nil
	if conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*oneConnection) Close() error   { return nil }
func (*oneConnection) Addr() net.Addr { return &net.TCPAddr{} }
