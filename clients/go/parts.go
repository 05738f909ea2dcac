package tensorwire

import "iter"

// sizer tells how the items of a list may share messages.
type sizer interface {
	count() int
	// size is an item's input in bytes.
	size(i int) int
	// fitsRow tells whether a row would say all that the item's own request says.
	fitsRow(i int) bool
	// alike tells whether two items that fit rows can have the same header.
	alike(i, j int) bool
}

// A part is the items from start up to end, which travel together.
type part struct {
	start, end int
	way        way
}

type way int

const (
	inBatch way = iota
	asRows
	onItsOwn
)

// parts cuts a list into messages: rows for each run of like items, and batches for the others.
func parts(items sizer) iter.Seq[part] {
	return func(yield func(part) bool) {
		const none = -1
		open, openSize := part{}, 0
		// model stands for the run that the last item is in.
		model := none
		for i := range items.count() {
			size := items.size(i)
			fits := size <= maxMessageInput && items.fitsRow(i)
			joins := fits && model != none && items.alike(model, i)
			way := inBatch
			if size > maxMessageInput {
				way = onItsOwn
			} else if joins || fits && i+1 < items.count() && items.fitsRow(i+1) && items.alike(i, i+1) {
				way = asRows
			}
			full := openSize+size > maxMessageInput || i-open.start == maxMessageRows
			if full || way != open.way || way == asRows && !joins {
				if i > open.start && !yield(open) {
					return
				}
				open, openSize = part{start: i, way: way}, 0
			}
			open.end, openSize = i+1, openSize+size
			// An empty row is like both labelled and numbered ones, so it does not replace a model.
			if way != asRows {
				model = none
			} else if !joins || size > 0 {
				model = i
			}
		}
		if open.end > open.start {
			yield(open)
		}
	}
}
