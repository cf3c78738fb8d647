package git

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"
)

// parseKnownHosts writes the content to a temporary file in scratchDir, because the library reads only files.
// Hashed entries work.
func parseKnownHosts(content []byte, scratchDir string) (*knownhosts.HostKeyDB, error) {
	// OpenSSH skips a line that it cannot read; the library would refuse the whole file.
	var usable []byte
	for line := range bytes.Lines(content) {
		if _, _, _, _, _, err := ssh.ParseKnownHosts(line); err == nil {
			usable = append(usable, bytes.TrimSpace(line)...)
		}
		usable = append(usable, '\n')
	}
	file, err := os.CreateTemp(scratchDir, "known_hosts-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(usable)
	err = errors.Join(err, file.Close())
	if err != nil {
		return nil, err
	}
	return knownhosts.NewDB(file.Name())
}

func checkHostKey(known *knownhosts.HostKeyDB) ssh.HostKeyCallback {
	return func(address string, remote net.Addr, key ssh.PublicKey) error {
		err := known.HostKeyCallback()(address, remote, key)
		host := knownhosts.Normalize(address)
		offered := key.Type() + " " + ssh.FingerprintSHA256(key)
		if _, revoked := errors.AsType[*xknownhosts.RevokedError](err); revoked {
			return fmt.Errorf("the host key of %s, %s, is revoked in known_hosts", host, offered)
		}
		switch {
		case knownhosts.IsHostKeyChanged(err):
			return fmt.Errorf("the host key of %s has changed: it offers %s, which is not the key in known_hosts",
				host, offered)
		case knownhosts.IsHostUnknown(err):
			return fmt.Errorf("host %s is not in known_hosts: it offers %s", host, offered)
		}
		return err
	}
}
