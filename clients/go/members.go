package tensorwire

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A member is a field of a struct or an entry of a map, under its name in JSON.
type member struct {
	name  string
	value reflect.Value
	// quoted is the option "string" of a json tag.
	quoted bool
}

// appendMembers appends those of a struct or a map, in the order of encoding/json.
func appendMembers(members []member, v reflect.Value, t *traits) ([]member, error) {
	if v.Kind() == reflect.Map {
		return appendEntries(members, v)
	}
	for i := range t.fields {
		f := &t.fields[i]
		// It fails for a field of an embedded pointer that is nil.
		if value, err := v.FieldByIndexErr(f.index); err == nil && !f.omits(value) {
			members = append(members, member{f.name, value, f.quoted})
		}
	}
	return members, t.fault
}

// appendEntries sorts them, so that the same map always gives the same bytes.
func appendEntries(members []member, m reflect.Value) ([]member, error) {
	names, key := make([]string, m.Len()), reflect.New(m.Type().Key()).Elem()
	// One allocation for all values, where MapIter.Value would make one for each.
	values := reflect.MakeSlice(reflect.SliceOf(m.Type().Elem()), m.Len(), m.Len())
	for n, entry := 0, m.MapRange(); entry.Next(); n++ {
		key.SetIterKey(entry)
		values.Index(n).SetIterValue(entry)
		var err error
		if names[n], err = keyText(key); err != nil {
			return nil, err
		}
	}
	for n, place := range sortedPlaces(make([]uint64, len(names)), names) {
		if n > 0 && names[place] == members[len(members)-1].name {
			return nil, fmt.Errorf("two keys are both written %.64q", names[place])
		}
		members = append(members, member{name: names[place], value: values.Index(int(place))})
	}
	return members, nil
}

func keyText(key reflect.Value) (string, error) {
	if key.Kind() == reflect.String {
		return key.String(), nil
	}
	key, err := resolved(key)
	switch {
	case err != nil || !key.IsValid():
		return "", fmt.Errorf("a key is nil")
	case key.Kind() == reflect.String:
		return key.String(), nil
	case traitsOf(key.Type()).writesText:
		text, err := pointerTo(key).(encoding.TextMarshaler).MarshalText()
		return string(text), err
	case key.CanInt():
		return strconv.FormatInt(key.Int(), 10), nil
	case key.CanUint():
		return strconv.FormatUint(key.Uint(), 10), nil
	}
	return "", fmt.Errorf("a key is a %v, which is neither text nor an integer", key.Type())
}

type structField struct {
	name                                string
	index                               []int
	tagged, quoted, omitEmpty, omitZero bool
	// sealed is set if it has methods that count, but that reflection may not call.
	sealed bool
}

type zeroer interface{ IsZero() bool }

func (f *structField) omits(v reflect.Value) bool {
	kind := v.Kind()
	hasLength := kind == reflect.Array || kind == reflect.Slice || kind == reflect.Map || kind == reflect.String
	if f.omitEmpty && (hasLength && v.Len() == 0 || !hasLength && kind != reflect.Struct && v.IsZero()) {
		return true
	}
	if !f.omitZero {
		return false
	}
	if v.Type().Implements(reflect.TypeFor[zeroer]()) || has[zeroer](v.Type()) {
		if v, _ = resolved(v); !v.IsValid() {
			return true
		}
		return pointerTo(v).(zeroer).IsZero()
	}
	return v.IsZero()
}

// structFields follows encoding/json: of the fields with one name the least embedded wins, and then
// a tagged one. But where that leaves two, encoding/json drops both in silence, and this fails.
func structFields(t reflect.Type) ([]structField, error) {
	all := embeddedFields(t, nil, nil)
	rank := func(f structField) int {
		if f.tagged {
			return 2 * len(f.index)
		}
		return 2*len(f.index) + 1
	}
	var fields []structField
	for n, f := range all {
		if slices.ContainsFunc(all, func(g structField) bool { return g.name == f.name && rank(g) < rank(f) }) {
			continue
		}
		if slices.ContainsFunc(all[:n], func(g structField) bool { return g.name == f.name && rank(g) == rank(f) }) {
			return nil, fmt.Errorf("%v has two fields named %q", t, f.name)
		}
		if f.sealed {
			return nil, fmt.Errorf("the field %q of %v must be exported", f.name, t)
		}
		fields = append(fields, f)
	}
	if len(fields) == 0 && t.NumField() > 0 {
		return nil, fmt.Errorf("%v has no exported field", t)
	}
	return fields, nil
}

func embeddedFields(t reflect.Type, index []int, outer []reflect.Type) (fields []structField) {
	if slices.Contains(outer, t) {
		return nil
	}
	for f := range t.Fields() {
		tag, inner, place := f.Tag.Get("json"), f.Type, slices.Concat(index, f.Index)
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		words := strings.Split(tag, ",")
		name, options := words[0], words[1:]
		embeds := f.Anonymous && inner.Kind() == reflect.Struct
		switch {
		case tag == "-":
		case embeds && name == "":
			fields = append(fields, embeddedFields(inner, place, append(outer, t))...)
		case f.IsExported() || embeds:
			isPlain := inner.Kind() <= reflect.Float64 || inner.Kind() == reflect.String
			fields = append(fields, structField{
				name: cmp.Or(name, f.Name), index: place, tagged: name != "",
				sealed:    !f.IsExported() && (writesItself(inner) || has[anyTensor](inner) || has[zeroer](inner) && slices.Contains(options, "omitzero")),
				quoted:    slices.Contains(options, "string") && isPlain && !writesItself(inner),
				omitEmpty: slices.Contains(options, "omitempty"), omitZero: slices.Contains(options, "omitzero"),
			})
		}
	}
	return fields
}
