package object

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"unsafe"
)

// HashCache caches the hash of each object's content, keyed by the address of the content map.
// It is never changed in place.
type HashCache map[unsafe.Pointer][sha256.Size]byte

// Of hashes a list of objects with their positions. It also returns the cache to use for the next list.
// The hash is not keyed, so it must not be shown or stored.
func (s HashCache) Of(objects []Object) ([]byte, HashCache) {
	whole := sha256.New()
	next := make(HashCache, len(objects))
	var line []byte
	for _, o := range objects {
		address := reflect.ValueOf(o.Content).UnsafePointer()
		sum, known := s[address]
		if !known {
			text, err := json.Marshal(o.Content)
			if err != nil {
				panic(fmt.Sprintf("object content is not JSON: %T", err))
			}
			sum = sha256.Sum256(text)
		}
		next[address] = sum
		line = append(line[:0], sum[:]...)
		line = append(line, o.Position.File...)
		line = append(line, 0)
		line = strconv.AppendInt(line, int64(o.Position.Line), 10)
		line = append(line, 0)
		whole.Write(line)
	}
	return whole.Sum(nil), next
}

// OfContents hashes the objects that Of has just been given, without their positions and their order.
func (s HashCache) OfContents(objects []Object) []byte {
	sums := make([][sha256.Size]byte, len(objects))
	for i, o := range objects {
		sums[i] = s[reflect.ValueOf(o.Content).UnsafePointer()]
	}
	slices.SortFunc(sums, func(a, b [sha256.Size]byte) int { return bytes.Compare(a[:], b[:]) })
	whole := sha256.New()
	for _, sum := range sums {
		whole.Write(sum[:])
	}
	return whole.Sum(nil)
}
