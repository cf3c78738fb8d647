package schema

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/discovery"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
)

// server is a real API server that has the CRD of Widget.
type server struct {
	*testcluster.Cluster
	version Version
	// documents are its OpenAPI.
	documents [][]byte
}

func startServer(t *testing.T) server {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster, err := testcluster.Start(context.Background(), testcluster.Options{})
	must(err)
	t.Cleanup(func() { must(cluster.Stop()) })
	s := server{Cluster: cluster}

	client := discovery.NewDiscoveryClientForConfigOrDie(cluster.Config)
	info, err := client.ServerVersion()
	must(err)
	s.version, err = ParseVersion(info.GitVersion)
	must(err)
	paths, err := client.OpenAPIV3().Paths()
	must(err)
	for _, path := range paths {
		document, err := path.Schema("application/json")
		must(err)
		s.documents = append(s.documents, document)
	}

	_, err = s.apply(widgetCRD)
	must(err)
	must(cluster.Kubectl("wait", "--for=condition=Established", "crd/widgets.example.com").Run())
	return s
}

func (s server) apply(manifest string, flags ...string) (string, error) {
	command := s.Kubectl(append([]string{"apply", "--server-side", "--validate=strict", "-f", "-"}, flags...)...)
	command.Stdin = strings.NewReader("---\n" + manifest) // kubectl takes a leading brace for JSON
	output, err := command.CombinedOutput()
	return string(output), err
}

func TestAgainstARealServer(t *testing.T) {
	s := startServer(t)
	t.Run("the table says nothing that its OpenAPI does not", s.checkTable)
	t.Run("each kind that it serves is known, with every field", s.checkServedKinds)
	t.Run("its OpenAPI gives the same faults", s.checkServedSchemas)
	t.Run("it refuses exactly the manifests that have an error", s.checkVerdicts)
}

func (s server) checkTable(t *testing.T) {
	published := map[string]*openAPISchema{}
	for _, data := range s.documents {
		var document openAPIDocument
		if err := json.Unmarshal(data, &document); err != nil {
			t.Fatal(err)
		}
		for name, each := range document.Components.Schemas {
			parts := strings.Split(name, ".")
			published[strings.Join(parts[max(0, len(parts)-3):], "/")] = each
		}
	}
	for packagePath, types := range kinds.Schemas().Types {
		for name, rules := range types {
			name = packagePath + "/" + name
			if published[name] == nil {
				t.Errorf("the server has no type %s", name)
				continue
			}
			compareRules(t, name, rules, published[name])
		}
	}
}

func compareRules(t *testing.T, name string, rules kinds.TypeRules, published *openAPISchema) {
	t.Helper()
	for _, field := range rules.Required {
		if !slices.Contains(published.Required, field) {
			t.Errorf("the server does not require %s.%s", name, field)
		}
	}
	for field, values := range rules.Enums {
		property := published.Properties[field]
		if property != nil && property.Items != nil {
			property = property.Items
		}
		if property == nil {
			t.Errorf("the server has no %s.%s", name, field)
			continue
		}
		want := slices.Sorted(slices.Values(new(openAPIDocument).convert(property).enum))
		// A server may or may not have the newer values.
		want = slices.DeleteFunc(want, func(value string) bool { return slices.Contains(rules.Newer[field], value) })
		if got := slices.Sorted(slices.Values(values)); !slices.Equal(got, want) {
			t.Errorf("%s.%s has the values %q, but %q on the server", name, field, got, want)
		}
	}
}

func (s server) served(t *testing.T) Served {
	t.Helper()
	served := Served{}
	for _, document := range s.documents {
		if err := served.Add(document); err != nil {
			t.Fatal(err)
		}
	}
	return served
}

func (s server) checkServedKinds(t *testing.T) {
	compared := 0
	for kind, published := range s.served(t) {
		if published.fields["metadata"] == nil || published.fields["metadata"].fields["name"] == nil {
			continue // a list, or options
		}
		builtIn := builtIns().kinds[kind]
		if builtIn == nil || !builtIn.isServedAt(s.version) {
			t.Errorf("%s is served, but is not known to be", kind)
			continue
		}
		compared++
		compareFields(t, kind.Kind, shapeOfType(builtIn.goType), published, map[*shape]bool{})
	}
	if compared < 50 {
		t.Errorf("only %d kinds were compared", compared)
	}
}

func compareFields(t *testing.T, path string, ours, published *shape, isSeen map[*shape]bool) {
	t.Helper()
	if ours == nil || published == nil || isSeen[published] {
		return
	}
	isSeen[published] = true
	compareFields(t, path+"[*]", ours.each, published.each, isSeen)
	for _, name := range slices.Sorted(maps.Keys(published.fields)) {
		if _, isKnown := ours.fields[name]; !isKnown {
			t.Errorf("%s.%s would be reported as unknown", path, name)
		} else if name != "status" {
			compareFields(t, path+"."+name, ours.fields[name], published.fields[name], isSeen)
		}
	}
}

func (s server) checkServedSchemas(t *testing.T) {
	cases := map[string]faultCase{}
	for _, name := range []string{
		"a good Deployment", "a misspelt field", "a missing field", "a quoted number", "good quantities", "a bad quantity",
		"nulls and empties", "an inlined struct", "a defaulted RoleRef", "an unquoted string", "an enum", "not base64",
	} {
		cases[name] = serverCases[name]
	}
	// The built-in types have this field, which came with Kubernetes 1.35.
	if s.version < 35 {
		cases["a newer field"] = faultCase{
			manifest("storage.k8s.io/v1", "CSIDriver", "spec: {serviceAccountTokenInSecrets: true}"),
			"spec.serviceAccountTokenInSecrets: unknown field",
		}
	}
	runCases(t, Checker{Version: s.version, Served: s.served(t)}, cases)
}

func (s server) checkVerdicts(t *testing.T) {
	for name, c := range serverCases {
		output, err := s.apply(c.manifest, "--dry-run=server", "-o", "json")
		hasError := c.want != "" && !strings.HasPrefix(c.want, "warning: ")
		if hasError != (err != nil) {
			t.Errorf("%s: the check says %q, and the server: %s", name, c.want, output)
		}
		if strings.Contains(c.want, "which the server drops") && strings.Contains(output, "kye") {
			t.Errorf("%s: the server has kept the field: %s", name, output)
		}
	}
}
