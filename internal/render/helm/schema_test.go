package helm

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcharts"
)

func withSchema(schema string, value any) Request {
	return inFolder(files{"values.schema.json": schema}, map[string]any{"a": value})
}

func TestASchemaSaysWhatItWantsAndNotWhatItGot(t *testing.T) {
	for rule, want := range map[string]string{
		`{"type":"integer"}`:  ".a: got string, want integer",
		`{"pattern":"^x"}`:    ".a: must match ^x",
		`{"format":"ipv4"}`:   ".a: must have the format ipv4",
		`{"enum":["x","y"]}`:  ".a: value must be one of 'x', 'y'",
		`{"const":"x"}`:       ".a: value must be 'x'",
		`{"minLength":12}`:    ".a: must have at least 12 characters",
		`false`:               ".a: is not allowed",
		`{"$ref":"#/absent"}`: "not a valid schema",
		`{"anyOf":[{"maxLength":1},{"type":"null"}]}`: "(.a: got string, want null, or .a: must have at most 1 characters)",
	} {
		wantError(t, withSchema(`{"$schema":"http://json-schema.org/draft-07/schema#","properties":{"a":`+rule+`}}`, secret), want)
	}
	wantError(t, withSchema(`{"properties":{"a":{"maximum":1.5}}}`, 7), "values.schema.json: the values do not fit: .a: must be at most 1.5")
	wantError(t, withSchema(`{"additionalProperties":false}`, 7), ".: may not have a")
}

func TestASchemaFetchesNothingAndChecksTheRest(t *testing.T) {
	server, onDisk := testcharts.NewHTTP(t, testcharts.Options{}), filepath.Join(t.TempDir(), "never.json")
	if err := os.WriteFile(onDisk, []byte("false"), 0o600); err != nil {
		t.Fatal(err)
	}
	schema := `{"$schema":"` + server.URL + `/meta", "$id":"` + server.URL + `/root.json",
		"$defs":{"text":{"$id":"bundled.json","type":"string"}},
		"properties":{"a":{"$ref":"bundled.json","oneOf":[{"$ref":"other.json#/definitions/x"},{"$ref":"file://` + onDisk + `"}]}}}`
	mustRender(t, withSchema(schema, "text"))
	wantError(t, withSchema(schema, 1), ".a: got number, want string")
	if server.Requests() != 0 {
		t.Errorf("%d requests", server.Requests())
	}
}
