package sandbox

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"reflect"
	"regexp"
	"time"
)

const (
	pipeBuffer = 64 << 10
	// maxDepth protects the stack. JSON allows 10,000 levels of content, and each level counts twice here.
	maxDepth = 2*10_000 + 100
	// A map takes memory for at least minMapEntries entries, and about twice what its entries need.
	minMapEntries = 8
)

var (
	errTooLarge  = errors.New("too large for the parent to hold")
	errTooDeep   = errors.New("nested too deeply")
	errMalformed = errors.New("not a message")
)

// decoder reads what an encoder wrote. It deducts memory from a budget before it allocates, so a wrong length cannot
// exhaust the memory. After the first error it reads zeros.
type decoder struct {
	in     *bufio.Reader
	budget int64
	err    error
	// regexps caches compiled expressions. The decisions of many objects share one, and it can be far larger than its
	// text.
	regexps map[string]*regexp.Regexp
}

func newDecoder(from io.Reader) *decoder {
	return &decoder{in: bufio.NewReaderSize(from, pipeBuffer), regexps: map[string]*regexp.Regexp{}}
}

// receive reads a message that takes at most about budget bytes of memory.
func receive[T any](d *decoder, budget int64) (T, error) {
	var message T
	d.budget = budget
	clear(d.regexps)
	d.readValue(reflect.ValueOf(&message).Elem(), 0)
	return message, d.err
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) readNumber() (n uint64) {
	if d.err == nil {
		n, d.err = binary.ReadUvarint(d.in)
	}
	if d.err != nil {
		return 0
	}
	return n
}

// reserve deducts count values of the given size from the budget, and returns count. If they do not fit, it fails and
// returns 0.
func (d *decoder) reserve(count uint64, size uintptr) int {
	each := max(uint64(size), 1)
	if count > uint64(d.budget)/each {
		d.fail(errTooLarge)
		return 0
	}
	d.budget -= int64(count * each)
	return int(count)
}

func (d *decoder) readBytes() []byte {
	data := make([]byte, d.reserve(d.readNumber(), 1))
	_, err := io.ReadFull(d.in, data)
	d.fail(err)
	return data
}

func (d *decoder) allocate(t reflect.Type) reflect.Value {
	d.reserve(1, t.Size())
	return reflect.New(t)
}

// readValue fills v, which must be zero.
func (d *decoder) readValue(v reflect.Value, depth int) {
	switch kind := v.Kind(); {
	case depth > maxDepth:
		d.fail(errTooDeep)
	case kind == reflect.Bool:
		v.SetBool(d.readNumber() != 0)
	case kind == reflect.String:
		v.SetString(string(d.readBytes()))
	case v.CanInt():
		v.SetInt(int64(d.readNumber()))
	case v.CanUint():
		v.SetUint(d.readNumber())
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(d.readNumber()))
	case v.Type() == timeType && v.CanSet():
		v.Set(reflect.ValueOf(d.readTime()))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			d.readValue(v.Field(i), depth+1)
		}
	case !isNilable(kind) || !v.CanSet():
		d.fail(unsendableError{v.Type()})
	default:
		isSet := d.readNumber() != 0
		if isSet {
			d.readNonNil(v, depth+1)
		}
	}
}

// readNonNil fills a pointer, interface, slice or map that was not nil.
func (d *decoder) readNonNil(v reflect.Value, depth int) {
	switch t := v.Type(); {
	case t == regexpType:
		v.Set(reflect.ValueOf(d.readRegexp()))
	case t == bytesType:
		v.SetBytes(d.readBytes())
	case t.Kind() == reflect.Pointer:
		v.Set(d.allocate(t.Elem()))
		d.readValue(v.Elem(), depth)
	case t.Kind() == reflect.Interface:
		index := d.readNumber()
		if index >= uint64(len(contentTypes)) {
			d.fail(errMalformed)
			return
		}
		content := d.allocate(contentTypes[index]).Elem()
		d.readValue(content, depth)
		v.Set(content)
	case t.Kind() == reflect.Slice:
		length := d.reserve(d.readNumber(), t.Elem().Size())
		v.Set(reflect.MakeSlice(t, length, length))
		for i := 0; i < length && d.err == nil; i++ {
			d.readValue(v.Index(i), depth)
		}
	default:
		d.readMap(v, depth)
	}
}

func (d *decoder) readMap(v reflect.Value, depth int) {
	t := v.Type()
	entrySize := t.Key().Size() + t.Elem().Size()
	length := d.reserve(d.readNumber(), 2*entrySize)
	d.reserve(uint64(max(minMapEntries-2*length, 0)), entrySize)
	v.Set(reflect.MakeMapWithSize(t, length))
	key := reflect.New(t.Key()).Elem()
	element := reflect.New(t.Elem()).Elem()
	for i := 0; i < length && d.err == nil; i++ {
		key.SetZero()
		element.SetZero()
		d.readValue(key, depth)
		d.readValue(element, depth)
		v.SetMapIndex(key, element)
	}
}

func (d *decoder) readRegexp() *regexp.Regexp {
	text := string(d.readBytes())
	if d.regexps[text] == nil && d.err == nil {
		compiled, err := regexp.Compile(text)
		if err != nil {
			d.fail(errMalformed)
		}
		d.regexps[text] = compiled
	}
	return d.regexps[text]
}

func (d *decoder) readTime() time.Time {
	parsed, err := time.Parse(time.RFC3339Nano, string(d.readBytes()))
	if err != nil {
		d.fail(errMalformed)
	}
	return parsed
}
