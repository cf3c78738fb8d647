package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
)

// defaultStorageClass is what kind and most clouds come with.
const defaultStorageClass = `apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
`

// stage is what the scenes play on. After its first error its steps do nothing, so that a scene reads as a script.
type stage struct {
	ctx     context.Context
	console *console
	err     error

	binary     string
	examples   string
	dir        string
	cluster    *testcluster.Cluster
	server     *testgit.Server
	repository *testgit.Repository
	// revision is the newest commit, as gitops-ops names it.
	revision string
	watch    *watch
	// quiet are the other processes that run in the background.
	quiet []*exec.Cmd
}

func (s *stage) setUp(binary, examples string) (err error) {
	s.examples = examples
	s.binary, err = filepath.Abs(binary)
	if err != nil {
		return err
	}
	if _, err := os.Stat(s.binary); err != nil {
		return fmt.Errorf("run `make demo` at the root of the checkout: %w", err)
	}
	s.dir, err = os.MkdirTemp("", "gitops-ops-demo-")
	if err != nil {
		return err
	}
	for _, name := range []string{"home", "served"} {
		if err := os.Mkdir(s.path(name), 0o700); err != nil {
			return err
		}
	}
	if err := s.serve(filepath.Join(examples, "shop")); err != nil {
		return err
	}
	return s.startCluster()
}

func (s *stage) startCluster() (err error) {
	s.cluster, err = testcluster.Start(s.ctx, testcluster.Options{SimulatePods: true})
	if err != nil {
		return err
	}
	create := s.cluster.Kubectl("create", "-f", "-")
	create.Stdin = strings.NewReader(defaultStorageClass)
	if output, err := create.CombinedOutput(); err != nil {
		return fmt.Errorf("creating the StorageClass: %w: %s", err, output)
	}
	return s.serveEtcd()
}

func (s *stage) tearDown() error {
	for _, cmd := range s.quiet {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()
	}
	if s.watch != nil {
		s.watch.stop()
	}
	if s.server != nil {
		s.server.Stop()
	}
	var err error
	if s.cluster != nil {
		err = s.cluster.Stop()
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}

func (s *stage) path(elements ...string) string {
	return filepath.Join(s.dir, filepath.Join(elements...))
}

func (s *stage) note(text string) {
	if s.err != nil {
		return
	}
	s.console.note(text)
	select {
	case <-time.After(s.console.pause):
	case <-s.ctx.Done():
		s.err = s.ctx.Err()
	}
}
