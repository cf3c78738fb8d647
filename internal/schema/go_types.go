package schema

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
)

// typeShapes caches the shape of each Go type. A finished shape never changes.
var typeShapes = struct {
	sync.Mutex
	byType shapesByType
}{byType: shapesByType{
	// These types decode themselves, so their fields say nothing about their JSON.
	reflect.TypeFor[resource.Quantity]():  {valueType: quantityType},
	reflect.TypeFor[intstr.IntOrString](): {valueType: intOrStringType},
	reflect.TypeFor[metav1.Time]():        {valueType: stringType},
	reflect.TypeFor[metav1.MicroTime]():   {valueType: stringType},
	reflect.TypeFor[metav1.Duration]():    {valueType: stringType},
	reflect.TypeFor[[]byte]():             {valueType: base64Type},
}}

type shapesByType map[reflect.Type]*shape

func shapeOfType(t reflect.Type) *shape {
	typeShapes.Lock()
	defer typeShapes.Unlock()
	return typeShapes.byType.of(t)
}

func (cache shapesByType) of(t reflect.Type) *shape {
	if t.Kind() == reflect.Pointer {
		return cache.of(t.Elem())
	}
	if s, isKnown := cache[t]; isKnown {
		return s
	}
	if t == reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrArray]() { // the server refuses the array
		return cache.of(reflect.TypeFor[apiextensionsv1.JSONSchemaProps]())
	}
	if t.Kind() == reflect.Interface || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return nil
	}

	s := &shape{}
	cache[t] = s // before its fields, which may lead back to it
	switch t.Kind() {
	case reflect.Struct:
		s.valueType = mapType
		s.fields = map[string]*shape{}
		cache.addFields(s, t)
	case reflect.Map:
		s.valueType = mapType
		s.isOpen = true
		s.each = cache.of(t.Elem())
	case reflect.Slice:
		s.valueType = listType
		s.each = cache.of(t.Elem())
	case reflect.String:
		s.valueType = stringType
	case reflect.Bool:
		s.valueType = boolType
	case reflect.Int32:
		s.valueType = int32Type
	case reflect.Float32, reflect.Float64:
		s.valueType = numberType
	default:
		s.valueType = integerType
	}
	return s
}

// addFields adds a struct's fields to a shape, and those of the structs that it embeds.
func (cache shapesByType) addFields(s *shape, t reflect.Type) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			cache.addFields(s, field.Type)
		} else if name != "" && name != "-" {
			s.fields[name] = cache.of(field.Type)
		}
	}
	s.addRules(rulesOf(strings.Split(t.PkgPath(), "/"), t.Name()))
}

// rulesOf looks up a type in the table, which knows packages by the last two elements of their paths.
func rulesOf(packagePath []string, name string) kinds.TypeRules {
	end := packagePath[max(0, len(packagePath)-2):]
	return kinds.Schemas().Types[strings.Join(end, "/")][name]
}

func (s *shape) addRules(rules kinds.TypeRules) {
	s.required = slices.Concat(s.required, rules.Required, rules.Needed)
	for name, values := range rules.Enums {
		s.restrict(name, slices.Concat(values, rules.Newer[name]))
	}
}

// restrict gives a field, or its items, an enum. It replaces the field's shape, which other fields share.
func (s *shape) restrict(name string, values []string) {
	restricted := &shape{valueType: stringType, enum: values}
	if field := s.fields[name]; field != nil && field.valueType == listType {
		restricted = &shape{valueType: listType, each: restricted}
	}
	s.fields[name] = restricted
}
