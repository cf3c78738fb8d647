package sandbox

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"reflect"
	"regexp"
	"slices"
	"time"
)

// Both ends are the same program, so a value is sent as its fields in order. The standard encodings would change
// values. JSON turns 1.0 into 1, and repairs invalid UTF-8. gob turns a pointer to false, and an empty list, into nil.
// Neither can bound what decoding allocates.

// contentTypes are what an interface may hold: the values of an object's content.
var contentTypes = []reflect.Type{
	reflect.TypeFor[string](), reflect.TypeFor[bool](), reflect.TypeFor[int64](), reflect.TypeFor[float64](),
	reflect.TypeFor[map[string]any](), reflect.TypeFor[[]any](),
}

var (
	regexpType = reflect.TypeFor[*regexp.Regexp]()
	timeType   = reflect.TypeFor[time.Time]()
	bytesType  = reflect.TypeFor[[]byte]()
)

type unsendableError struct{ reflect.Type }

func (u unsendableError) Error() string {
	return fmt.Sprintf("a value of type %s cannot be sent between processes", u.Type)
}

// encoder writes values to a pipe. It ignores write errors, since Flush returns the first one.
type encoder struct{ out *bufio.Writer }

func newEncoder(to io.Writer) encoder { return encoder{bufio.NewWriterSize(to, pipeBuffer)} }

func send[T any](e encoder, message T) error {
	if err := e.writeValue(reflect.ValueOf(message)); err != nil {
		return err
	}
	return e.out.Flush()
}

func (e encoder) writeNumber(n uint64) {
	_, _ = e.out.Write(binary.AppendUvarint(e.out.AvailableBuffer(), n))
}

func (e encoder) writeBool(set bool) {
	if set {
		e.writeNumber(1)
	} else {
		e.writeNumber(0)
	}
}

func (e encoder) writeString(s string) {
	e.writeNumber(uint64(len(s)))
	_, _ = e.out.WriteString(s)
}

func (e encoder) writeValue(v reflect.Value) error {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		e.writeBool(v.Bool())
	case kind == reflect.String:
		e.writeString(v.String())
	case v.CanInt():
		e.writeNumber(uint64(v.Int()))
	case v.CanUint():
		e.writeNumber(v.Uint())
	case v.CanFloat():
		e.writeNumber(math.Float64bits(v.Float()))
	case v.Type() == timeType:
		e.writeString(v.Interface().(time.Time).Format(time.RFC3339Nano))
	case kind == reflect.Struct:
		return e.writeStruct(v)
	case !isNilable(kind):
		return unsendableError{v.Type()}
	case v.IsNil():
		e.writeBool(false)
	default:
		e.writeBool(true)
		return e.writeNonNil(v)
	}
	return nil
}

func isNilable(kind reflect.Kind) bool {
	return kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map
}

func (e encoder) writeStruct(v reflect.Value) error {
	for i := range v.NumField() {
		if !v.Field(i).CanInterface() {
			return unsendableError{v.Type()}
		}
		if err := e.writeValue(v.Field(i)); err != nil {
			return err
		}
	}
	return nil
}

// writeNonNil writes what a non-nil pointer, interface, slice or map refers to.
func (e encoder) writeNonNil(v reflect.Value) error {
	switch kind := v.Kind(); {
	case v.Type() == regexpType:
		e.writeString(v.Interface().(*regexp.Regexp).String())
	case v.Type() == bytesType:
		e.writeNumber(uint64(v.Len()))
		_, _ = e.out.Write(v.Bytes())
	case kind == reflect.Pointer:
		return e.writeValue(v.Elem())
	case kind == reflect.Interface:
		index := slices.Index(contentTypes, v.Elem().Type())
		if index < 0 {
			return unsendableError{v.Elem().Type()}
		}
		e.writeNumber(uint64(index))
		return e.writeValue(v.Elem())
	case kind == reflect.Slice:
		e.writeNumber(uint64(v.Len()))
		for i := range v.Len() {
			if err := e.writeValue(v.Index(i)); err != nil {
				return err
			}
		}
	default:
		e.writeNumber(uint64(v.Len()))
		for entry := v.MapRange(); entry.Next(); {
			if err := e.writeValue(entry.Key()); err != nil {
				return err
			}
			if err := e.writeValue(entry.Value()); err != nil {
				return err
			}
		}
	}
	return nil
}
