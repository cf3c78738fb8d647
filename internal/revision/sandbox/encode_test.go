package sandbox

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func encoded[T any](t *testing.T, message T) []byte {
	t.Helper()
	var wire bytes.Buffer
	if err := send(newEncoder(&wire), message); err != nil {
		t.Fatal(err)
	}
	return wire.Bytes()
}

func decoded[T any](wire []byte, budget int64) (T, error) {
	return receive[T](newDecoder(bytes.NewReader(wire)), budget)
}

var awkward = []any{
	int64(math.MinInt64), int64(1), 1.0, math.Inf(1), "\xff", "", nil, false,
	[]any{}, []any(nil), map[string]any{}, map[string]any(nil), map[string]any{"a": []any{"b"}, "c": nil},
}

func TestContentCrossesUnchanged(t *testing.T) {
	if got, err := decoded[[]any](encoded(t, awkward), 1<<20); err != nil || !reflect.DeepEqual(got, awkward) {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestAMessageThatIsCutShortIsAHangUp(t *testing.T) {
	wire := encoded(t, awkward)
	for length := range wire {
		if _, err := decoded[[]any](wire[:length], 1<<20); !isPipeClosed(err) {
			t.Errorf("after %d bytes: %v", length, err)
		}
	}
}

func TestTheBudgetCountsMemoryAndNotBytesSent(t *testing.T) {
	maps := make([]any, 1000)
	for i := range maps {
		maps[i] = map[string]any{"": nil}
	}
	wire := encoded(t, maps)
	if _, err := decoded[[]any](wire, 10*int64(len(wire))); !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestNestingIsBounded(t *testing.T) {
	for levels, want := range map[int]error{10_000: nil, 11_000: errTooDeep} {
		var nested []any
		for range levels {
			nested = []any{nested}
		}
		if _, err := decoded[[]any](encoded(t, nested), 1<<30); !errors.Is(err, want) {
			t.Errorf("%d levels: got %v, want %v", levels, err, want)
		}
	}
}

func TestARegexpThatManyShareIsCompiledOnce(t *testing.T) {
	shared := regexp.MustCompile("^a{1000}")
	got, err := decoded[[]*regexp.Regexp](encoded(t, []*regexp.Regexp{shared, shared}), 1<<20)
	if err != nil || got[0] != got[1] || got[0].String() != shared.String() {
		t.Errorf("got %p and %p, %v", got[0], got[1], err)
	}
}

func TestWhatIsNotContentIsRefusedByItsType(t *testing.T) {
	if err := send(newEncoder(io.Discard), []any{1}); err == nil || !strings.Contains(err.Error(), "type int ") {
		t.Errorf("got %v", err)
	}
}

// This fails when render or policy gains a field that is not plain data, whether or not a test sets it.
func TestEveryTypeInAMessageCanBeSent(t *testing.T) {
	seen := map[reflect.Type]bool{regexpType: true, timeType: true}
	var visit func(reflect.Type)
	visit = func(each reflect.Type) {
		if seen[each] {
			return
		}
		seen[each] = true
		if err := newEncoder(io.Discard).writeValue(reflect.Zero(each)); err != nil {
			t.Error(err)
			return
		}
		switch each.Kind() {
		case reflect.Struct:
			for field := range each.Fields() {
				visit(field.Type)
			}
		case reflect.Map:
			visit(each.Key())
			visit(each.Elem())
		case reflect.Pointer, reflect.Slice:
			visit(each.Elem())
		case reflect.Interface:
			if each.NumMethod() > 0 {
				t.Error(unsendableError{each})
			}
		}
	}
	visit(reflect.TypeFor[job]())
	visit(reflect.TypeFor[childMessage]())
	visit(reflect.TypeFor[response]())
}
