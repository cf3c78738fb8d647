package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// sshRemote runs git-upload-pack on the server.
type sshRemote struct {
	address, user, command string
	knownHosts             *knownhosts.HostKeyDB
	keys                   []ssh.Signer
	agentSocket            string
	advice                 Advice
}

func newSSHRemote(location *url.URL, credentials Credentials, scratchDir string) (remote, error) {
	if len(bytes.TrimSpace(credentials.KnownHosts)) == 0 {
		return nil, errors.New(withAdvice("SSH needs known_hosts, to check the server's key", credentials.Advice.KnownHosts))
	}
	known, err := parseKnownHosts(credentials.KnownHosts, scratchDir)
	if err != nil {
		return nil, err
	}
	path := location.Path
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	if path == "" || strings.HasPrefix(path, "-") {
		return nil, fmt.Errorf("%q is not a repository's path", path)
	}
	r := &sshRemote{
		address:     net.JoinHostPort(location.Hostname(), cmp.Or(location.Port(), "22")),
		user:        cmp.Or(location.User.Username(), "git"),
		command:     "git-upload-pack '" + strings.ReplaceAll(path, "'", `'\''`) + "'",
		knownHosts:  known,
		agentSocket: credentials.SSHAgentSocket,
		advice:      credentials.Advice,
	}
	if len(credentials.SSHKey) > 0 {
		key, err := parseSSHKey(credentials.SSHKey, credentials.SSHPassphrase)
		if err != nil {
			return nil, fmt.Errorf("read the SSH key: %w", err)
		}
		r.keys = []ssh.Signer{key}
	} else if r.agentSocket == "" {
		return nil, errors.New(withAdvice("SSH needs a private key or an agent", credentials.Advice.SSHKey))
	}
	return r, nil
}

func parseSSHKey(pem []byte, passphrase string) (ssh.Signer, error) {
	key, err := ssh.ParsePrivateKey(pem)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); !locked {
		return key, err
	}
	if passphrase == "" {
		return nil, errors.New("it needs a passphrase")
	}
	return ssh.ParsePrivateKeyWithPassphrase(pem, []byte(passphrase))
}

func (r *sshRemote) close() {}

// dial returns a connection that closes when ctx ends, which is the only way to
// interrupt the SSH library.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	return conn, err
}

// signers returns the configured key first, and then the agent's keys. If there is a configured key, an agent that does
// not answer is no error.
func (r *sshRemote) signers(ctx context.Context) ([]ssh.Signer, error) {
	if r.agentSocket == "" {
		return r.keys, nil
	}
	var agentKeys []ssh.Signer
	conn, err := dial(ctx, "unix", r.agentSocket)
	if err == nil {
		agentKeys, err = agent.NewClient(conn).Signers()
	}
	signers := append(append([]ssh.Signer(nil), r.keys...), agentKeys...)
	if len(signers) == 0 {
		problem := fmt.Sprintf("ask the SSH agent: %v", cmp.Or(err, errors.New("it holds no key")))
		return nil, errors.New(withAdvice(problem, r.advice.SSHKey))
	}
	return signers, nil
}

func (r *sshRemote) login(ctx context.Context) (*ssh.Client, error) {
	signers, err := r.signers(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := dial(ctx, "tcp", r.address)
	if err != nil {
		return nil, err
	}
	secured, channels, requests, err := ssh.NewClientConn(conn, r.address, &ssh.ClientConfig{
		User:            r.user,
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(signers...)},
		HostKeyCallback: checkHostKey(r.knownHosts),
		// Without this the server may pick a type of key that known_hosts lacks.
		HostKeyAlgorithms: r.knownHosts.HostKeyAlgorithms(r.address),
	})
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok && mismatch.What == "host key" {
		return nil, fmt.Errorf("the host key of %s has changed: "+
			"it offers no type of key that known_hosts lists for it", knownhosts.Normalize(r.address))
	}
	// The library has no type for this error.
	if err != nil && strings.Contains(err.Error(), "unable to authenticate") {
		return nil, errors.New(withAdvice("the server refused each SSH key for the user "+r.user, r.advice.SSHKey))
	}
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(secured, channels, requests), nil
}

func (r *sshRemote) connect(ctx context.Context) (session, error) {
	client, err := r.login(ctx)
	if err != nil {
		return nil, err
	}
	s := &sshSession{client: client, command: r.command}
	if err := s.start(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

type sshSession struct {
	advertisement
	client  *ssh.Client
	command string
	// input and output are those of a command that waits for a request, or nil.
	input  io.WriteCloser
	output io.Reader
}

func (s *sshSession) start() error {
	process, err := s.client.NewSession()
	if err != nil {
		return err
	}
	input, inputErr := process.StdinPipe()
	output, outputErr := process.StdoutPipe()
	stderr, stderrErr := process.StderrPipe()
	if err := errors.Join(inputErr, outputErr, stderrErr, process.Start(s.command)); err != nil {
		return err
	}
	s.advertisement, err = readAdvertisement(output)
	if err != nil {
		_ = input.Close()
		text, _ := io.ReadAll(io.LimitReader(stderr, maxErrorTextSize))
		if len(text) > 0 {
			return fmt.Errorf("the server says: %s", text)
		}
		return err
	}
	s.input, s.output = input, output
	return nil
}

func (s *sshSession) fetch(ctx context.Context, request fetchRequest, pack io.Writer) error {
	unregister := context.AfterFunc(ctx, func() { _ = s.client.Close() })
	defer unregister()
	// One command sends one pack.
	if s.input == nil {
		if err := s.start(); err != nil {
			return err
		}
	}
	input := s.input
	s.input = nil
	return s.requestPack(request, pack, func(message []byte) (io.ReadCloser, error) {
		// A server that refuses early stops reading; its reply says why.
		_, _ = input.Write(message)
		_ = input.Close()
		return io.NopCloser(s.output), nil
	})
}

func (s *sshSession) close() {
	if s.input != nil {
		// A flush packet says that nothing is wanted. Without it the server logs a broken connection at every poll.
		_, _ = s.input.Write(pktline.FlushPkt)
	}
	_ = s.client.Close()
}
