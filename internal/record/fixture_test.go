package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/testing/testfuzz"
)

// released returns the Secrets that a released version has written. Those files are never edited.
func released(t testing.TB, file string) []corev1.Secret {
	var list corev1.SecretList
	data, err := os.ReadFile(file)
	err = errors.Join(err, yaml.Unmarshal(data, &list))
	if err != nil {
		t.Fatal(err)
	}
	return list.Items
}

// lost names a field of what was stored that the value does not have, as it was, once it is encoded.
func lost(stored []byte, value any) string {
	var before, after any
	encoded, err := json.Marshal(value)
	err = errors.Join(err, json.Unmarshal(stored, &before), json.Unmarshal(encoded, &after))
	if err != nil {
		return err.Error()
	}
	return firstLoss("", before, after)
}

func firstLoss(at string, before, after any) (loss string) {
	if fields, isMap := before.(map[string]any); isMap && object.Map(after) != nil {
		for key, field := range fields {
			loss = firstLoss(at+"."+key, field, object.Field(after, key))
			if loss != "" {
				break
			}
		}
	} else if items, isList := before.([]any); isList && len(items) == len(object.List(after)) {
		for i := 0; i < len(items) && loss == ""; i++ {
			loss = firstLoss(fmt.Sprintf("%s[%d]", at, i), items[i], object.List(after)[i])
		}
	} else if !reflect.DeepEqual(before, after) {
		loss = fmt.Sprintf("%s was %v, and is %v", at, before, after)
	}
	return loss
}

func TestTheRecordOfEveryReleasedFormatOpensWhole(t *testing.T) {
	for format := 1; format <= formatVersion; format++ {
		f, secrets := newFixture(t), released(t, filepath.Join("testdata", fmt.Sprintf("format-%d.yaml", format)))
		f.sync = object.Owner{Namespace: fmt.Sprint("format-", format), Name: secrets[0].Labels[syncLabel]}
		_, err := f.client.EnsureNamespace(t.Context(), f.sync.Namespace)
		f.must(err)
		for _, secret := range secrets {
			_, err := f.client.Typed.CoreV1().Secrets(f.sync.Namespace).Create(t.Context(), &secret, metav1.CreateOptions{})
			f.must(err)
		}
		store, state := f.load()
		entries := 0
		for _, secret := range secrets {
			data, _ := decompress(secret.Data[dataKey])
			var losses string
			switch secret.Labels[roleLabel] {
			case headRole:
				losses = lost(data, head{format, state, store.parts})
			case requestsRole:
				requests, err := decodeRequests(f.sync, secret.Data[dataKey])
				f.must(err)
				losses = lost(secret.Data[dataKey], requests)
			default:
				for line := range bytes.Lines(data) {
					var stored struct {
						Decision struct{ Object object.Object }
					}
					f.must(json.Unmarshal(line, &stored))
					entries, losses = entries+1, losses+lost(line, state.Record.Entries[stored.Decision.Object.ID()])
				}
			}
			if losses != "" {
				t.Errorf("%s: %s", secret.Name, losses)
			}
		}
		for id, entry := range state.Record.Entries {
			if !id.IsSecret() && plan.Digest(state.Key, entry.Decision) != entry.Digest {
				t.Errorf("%s has another digest now, so an upgrade would write it again", id)
			}
		}
		if _, err := plan.Build(state.Record); err != nil || entries == 0 || entries != len(state.Record.Entries) {
			t.Errorf("%d of %d entries were read, and their plan has the error %v", len(state.Record.Entries), entries, err)
		}
		f.must(store.Delete(t.Context()))
	}
}

// What opens must also be fit to plan by.
func FuzzARecordOpensOrIsRefusedAndNeverCrashesThePlan(f *testing.F) {
	var samples []string
	var whole head
	entries := map[object.ID]*plan.Entry{}
	for _, secret := range released(f, "testdata/format-1.yaml") {
		data, _ := decompress(secret.Data[dataKey])
		switch secret.Labels[roleLabel] {
		case headRole:
			whole, _, _ = decodeHead(&secret)
		case requestsRole:
			data = secret.Data[dataKey]
		}
		for line := range bytes.Lines(data) {
			if entry, err := decodeEntry(line); err == nil {
				entries[entry.Decision.Object.ID()] = entry
			}
			samples = append(samples, string(line))
		}
	}
	testfuzz.Seed(f, samples...)
	f.Fuzz(func(t *testing.T, data []byte) {
		record := whole.Record
		opened, _, headErr := decodeHead(&corev1.Secret{Data: map[string][]byte{dataKey: compress(data)}})
		if headErr == nil {
			record = opened.Record
		}
		_, requestsErr := decodeRequests(object.Owner{}, data)
		for _, err := range []error{headErr, requestsErr} {
			if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewer) {
				t.Errorf("the refusal is %v", err)
			}
		}
		record.Entries = maps.Clone(entries)
		if entry, err := decodeEntry(data); err == nil {
			record.Entries[entry.Decision.Object.ID()] = entry
		}
		if built, err := plan.Build(record); err == nil {
			for _, action := range plan.Next(built, plan.SyncFacts{Record: record}).Actions {
				t.Errorf("with nothing in view, it would %s %s", action.Verb, action.ID)
			}
		}
	})
}
