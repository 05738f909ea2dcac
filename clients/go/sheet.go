package tensorwire

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"sync"

	"tensorwire/codecpb"
)

// A sheet is a copy of the records that travel in one message.
type sheet struct {
	firstRow int
	lines    []byte
	// starts has the place in lines of each record, and of their end.
	starts  []int
	columns []*column
	size    int
	// faults has those of the records that have any, by their row.
	faults map[int][]error
}

// A column has the arrays of one name, element and shape, as [codecpb.Column] does.
type column struct {
	name          string
	element       ElementType
	shape         []int
	labelsPerItem int
	hasIndices    bool

	rows, lengths []uint32
	data, text    []byte
	// labels are their lengths, or else the indices.
	labels []uint32
	// starts has the place of each array, and of their end.
	starts []columnPlace
}

type columnPlace struct{ data, text, labels int }

// spareSheets holds those of answered messages, so that each need not take fresh memory.
var spareSheets = sync.Pool{New: func() any { return new(sheet) }}

func newSheet(firstRow int) *sheet {
	s := spareSheets.Get().(*sheet)
	*s = sheet{firstRow: firstRow, lines: s.lines[:0], starts: append(s.starts[:0], 0), columns: s.columns[:0]}
	return s
}

func (s *sheet) recycle() {
	if s.size <= maxMessageInput {
		spareSheets.Put(s)
	}
}

func (s *sheet) count() int { return len(s.starts) - 1 }

// sheetsOf cuts records into messages. There is always one, so that a wrong mapping is noticed.
func sheetsOf(records iter.Seq[reflect.Value]) iter.Seq[*sheet] {
	return func(yield func(*sheet) bool) {
		var r record
		s := newSheet(0)
		for v := range records {
			r.read(v)
			if count := s.count(); count == maxMessageRows || count > 0 && s.size+r.size() > maxMessageInput {
				next := s.firstRow + count
				if !yield(s) {
					return
				}
				s = newSheet(next)
			}
			s.add(&r)
		}
		yield(s)
	}
}

func (s *sheet) add(r *record) {
	if len(r.faults) > 0 {
		if s.faults == nil {
			s.faults = map[int][]error{}
		}
		s.faults[s.firstRow+s.count()] = r.faults
	}
	for i := range r.arrays {
		s.columnFor(&r.arrays[i]).add(s.count(), &r.arrays[i])
	}
	s.lines = append(s.lines, r.line...)
	s.starts, s.size = append(s.starts, len(s.lines)), s.size+r.size()
}

func (s *sheet) columnFor(a *array) *column {
	labelsPerItem, hasIndices := len(a.labels)/max(a.shape[0], 1), len(a.indices) > 0
	for _, c := range s.columns {
		if c.name == a.name && c.element == a.element && c.labelsPerItem == labelsPerItem && c.hasIndices == hasIndices && slices.Equal(c.shape, a.shape[1:]) {
			return c
		}
	}
	// Beyond its length the slice may have a column of an earlier message, with its buffers.
	count := len(s.columns)
	if s.columns = slices.Grow(s.columns, 1)[:count+1]; s.columns[count] == nil {
		s.columns[count] = new(column)
	}
	c := s.columns[count]
	*c = column{
		a.name, a.element, append(c.shape[:0], a.shape[1:]...), labelsPerItem, hasIndices,
		c.rows[:0], c.lengths[:0], c.data[:0], c.text[:0], c.labels[:0], append(c.starts[:0], columnPlace{}),
	}
	return c
}

func (c *column) add(row int, a *array) {
	c.rows, c.lengths = append(c.rows, uint32(row)), append(c.lengths, uint32(a.shape[0]))
	for _, piece := range a.pieces {
		c.data = append(c.data, piece...)
	}
	for _, label := range a.labels {
		c.text, c.labels = append(c.text, label...), append(c.labels, uint32(len(label)))
	}
	c.labels = append(c.labels, a.indices...)
	c.starts = append(c.starts, columnPlace{len(c.data), len(c.text), len(c.labels)})
}

// cut is the records from start up to end, in the sheet's own memory.
func (s *sheet) cut(start, end int) (lines []byte, columns []*codecpb.Column) {
	for _, c := range s.columns {
		first, _ := slices.BinarySearch(c.rows, uint32(start))
		last, _ := slices.BinarySearch(c.rows, uint32(end))
		if first == last {
			continue
		}
		from, to := c.starts[first], c.starts[last]
		message := &codecpb.Column{
			Name: c.name, ElementType: c.element, Lengths: c.lengths[first:last],
			Data: c.data[from.data:to.data], LabelText: c.text[from.text:to.text],
		}
		if c.hasIndices {
			message.LabelNumbers = c.labels[from.labels:to.labels]
		} else {
			message.LabelLengths = c.labels[from.labels:to.labels]
		}
		for _, size := range c.shape {
			message.Shape = append(message.Shape, uint32(size))
		}
		for n := first; n < last && last-first < end-start; n++ {
			message.Rows = append(message.Rows, c.rows[n]-uint32(start))
		}
		columns = append(columns, message)
	}
	return s.lines[s.starts[start]:s.starts[end]], columns
}

// explain puts the cause in a row's error, if the server has refused a [standIn].
func (s *sheet) explain(bad *RowError) {
	for n, fault := range s.faults[bad.Row] {
		if !strings.Contains(bad.Err.Error(), standIn(n)) {
			continue
		}
		place := fmt.Sprint("row ", bad.Row)
		if bad.ID != "" {
			place += fmt.Sprintf(", id %q", bad.ID)
		}
		if bad.Field != "" {
			place += fmt.Sprintf(", field %q", bad.Field)
		}
		bad.Err = invalid("%s: %v", place, fault)
		return
	}
}
