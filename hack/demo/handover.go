package main

import (
	"fmt"
	"path/filepath"
)

// handOver tells the user how to commit to the running demo, and waits for Ctrl-C.
func (s *stage) handOver() {
	if s.err != nil {
		return
	}
	s.setUpExhibits()
	address := s.startPage()
	if s.err != nil {
		return
	}
	s.console.heading("Your turn")
	s.console.note("The page shows a stuck roll, a rotation and a held prune:")
	fmt.Fprintf(s.console.out, "\n  %s\n", address)
	s.console.note("The cluster, the git server and `sync --watch` are still running. Paste this into another terminal:")
	clone := shellWord(s.path("yours"))
	fmt.Fprintf(s.console.out, `
    export KUBECONFIG=%s KUBECACHEDIR=%s
    export PATH=%s:%s:"$PATH"
    git clone -c user.name=Demo -c user.email=demo@example.com %s %s
    cd %[6]s
    echo PGRST_LOG_LEVEL=info >> %s
    git commit -am 'Log every request'
    git push
    gitops-ops reconcile %s
    gitops-ops status %[8]s
    kubectl -n shop get pods,configmaps
`, shellWord(s.cluster.Kubeconfig), shellWord(s.path("kubectl-cache")), shellWord(filepath.Dir(s.binary)), shellWord(s.cluster.Bin),
		s.repository.URL(), clone, settings, syncName)
	s.console.note("Pods are simulated. In " + overlay + ", try the tags missing, crash and unready; any other runs well. " +
		"Ctrl-C here stops and removes everything, your clone too.")
	<-s.ctx.Done()
}
