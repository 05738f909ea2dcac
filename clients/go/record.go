package tensorwire

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// A record is a row as it travels: a line of JSON, with a null for each of its arrays. Those still
// lie in the caller's memory. Its buffers serve one row after the other.
type record struct {
	line    []byte
	arrays  []array
	members []member
	// faults has the cause of each [standIn] in the line.
	faults []error
}

var errNoRecord = errors.New("it must be a struct or a map, or write itself as a JSON object")

// standIn is a bare word in the place of a value that cannot be written. The server refuses it with
// the row's id and field, which only it knows, and passes over it if the member fills no field.
func standIn(n int) string { return fmt.Sprintf("value%dunsendable", n) }

// read takes the place of the last record.
func (r *record) read(v reflect.Value) {
	r.line, r.arrays, r.faults = r.line[:0], r.arrays[:0], nil
	if err := r.write(v); err != nil {
		r.line, r.arrays = append(r.line[:0], standIn(0)...), r.arrays[:0]
		r.faults = []error{fmt.Errorf("the record cannot be sent: %w", err)}
	}
	r.line = append(r.line, '\n')
}

func (r *record) write(v reflect.Value) (err error) {
	if v, err = resolved(v); err != nil || !v.IsValid() {
		return errNoRecord
	}
	t := traitsOf(v.Type())
	if t.writesJSON || t.writesText || v.Kind() != reflect.Struct && v.Kind() != reflect.Map {
		if r.line, err = appendJSON(r.line, v, 0); err == nil && r.line[0] != '{' {
			return errNoRecord
		}
		return err
	}
	if r.members, err = appendMembers(r.members[:0], v, t); err != nil {
		return err
	}
	r.line = append(r.line, '{')
	for _, m := range r.members {
		if r.line, err = appendName(r.line, m.name); err != nil {
			return err
		}
		start := len(r.line)
		if err := r.add(m); err != nil {
			r.line = append(r.line[:start], standIn(len(r.faults))...)
			r.faults = append(r.faults, fmt.Errorf("the member %.64q cannot be sent: %w", m.name, err))
		}
	}
	r.line = append(r.line, '}')
	return nil
}

func (r *record) add(m member) (err error) {
	if m.value, err = resolved(m.value); err != nil {
		return err
	}
	if kind := m.value.Kind(); kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map || kind == reflect.Struct {
		count := len(r.arrays)
		r.arrays = slices.Grow(r.arrays, 1)
		a := &r.arrays[:count+1][count]
		a.reset(m.name)
		if m.value, err = a.take(m.value); err != nil {
			return err
		}
		if a.isTaken {
			r.arrays = r.arrays[:count+1]
		}
	}
	r.line, err = appendValue(r.line, m, 1)
	return err
}

// size is the record's input in bytes.
func (r *record) size() int {
	size := len(r.line)
	for i := range r.arrays {
		size += r.arrays[i].size()
	}
	return size
}
