package schema

import (
	"encoding/base64"
	"math"
	"regexp"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// shape says what a value may be. Go types, CRDs and a cluster's OpenAPI all become shapes, so that one fault has one
// message. A nil shape allows anything.
type shape struct {
	valueType valueType
	// enum lists the texts that the value may be. If it is empty, any will do.
	enum []string
	// isNullable says that null counts as a value, where one is required.
	isNullable bool

	fields   map[string]*shape
	required []string
	// isOpen says that a map may have more keys than those in fields.
	isOpen bool
	// dropsUnknown says that the server drops an unknown field of this map, rather than refuse it.
	dropsUnknown bool
	// each is the shape of a list's items, or of an open map's other values.
	each *shape
}

func (s *shape) allowsNull() bool { return s != nil && s.isNullable }

// valueType is written as it is shown in a message.
type valueType string

const (
	anyType         valueType = ""
	mapType         valueType = "a map"
	listType        valueType = "a list"
	stringType      valueType = "a string"
	boolType        valueType = "true or false"
	integerType     valueType = "a whole number"
	int32Type       valueType = "a whole number of 32 bits"
	numberType      valueType = "a number"
	intOrStringType valueType = "a whole number or a string"
	quantityType    valueType = "a quantity, such as 500m or 2Gi"
	base64Type      valueType = "a string in base64"
)

// valueTypesByName maps OpenAPI's types.
var valueTypesByName = map[string]valueType{
	"object": mapType, "array": listType, "string": stringType,
	"boolean": boolType, "integer": integerType, "number": numberType,
}

// quantityPattern stands in for resource.ParseQuantity, whose running time grows with the exponent.
var quantityPattern = regexp.MustCompile(`^[+-]?\d*\.?\d*([eE][+-]?\d+|[KMGTPE]i|[numkMGTPE])?$`)

func (t valueType) allows(value any) bool {
	actual := typeOf(value)
	isNumber := actual == integerType || actual == numberType
	text, isText := value.(string)
	switch t {
	case anyType:
		return true
	case numberType:
		return isNumber
	case int32Type:
		number, _ := object.Int(value)
		return actual == integerType && number >= math.MinInt32 && number <= math.MaxInt32
	case intOrStringType:
		return actual == integerType || isText
	case quantityType:
		return isNumber || (text != "" && quantityPattern.MatchString(strings.TrimSpace(text)))
	case base64Type:
		_, err := base64.StdEncoding.DecodeString(text)
		return isText && err == nil
	}
	return actual == t
}

func typeOf(value any) valueType {
	switch value := value.(type) {
	case map[string]any:
		return mapType
	case []any:
		return listType
	case string:
		return stringType
	case bool:
		return boolType
	case float64:
		if value != math.Trunc(value) {
			return numberType
		}
	}
	return integerType
}

// describeMismatch says why the type does not allow a value.
func (t valueType) describeMismatch(value any) (problem, advice string) {
	actual := typeOf(value)
	isBadText := actual == stringType && (t == quantityType || t == base64Type)
	isTooLarge := actual == integerType && t == int32Type
	if isBadText || isTooLarge {
		return "must be " + string(t), ""
	}
	if t == int32Type {
		t = integerType
	}
	if t == stringType && actual != mapType && actual != listType {
		advice = "put it in quotes"
	}
	return "must be " + string(t) + ", not " + string(actual), advice
}

var variablePattern = regexp.MustCompile(`\$\{[#!]?[A-Za-z_]`)

// isUnknownValue reports whether a value stands for another, which only a cluster or the holder of a key knows.
func isUnknownValue(value any) bool {
	text, _ := value.(string)
	return object.IsCiphertext(text) || (strings.Contains(text, "${") && variablePattern.MatchString(text))
}
