package tensorwire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"net/url"
	"slices"
	"strings"

	"tensorwire/codecpb"
)

// Report tells what became of some records.
type Report struct {
	// Count is the number of documents.
	Count int
	// Rejects are the bad rows in order, if [DocumentOptions.Rejects] is set.
	Rejects []*RowError
	// Warnings has each once, such as that of a member that fills no field.
	Warnings []string
	// Digest is the mapping's.
	Digest string
}

func (r *Report) add(next Report) {
	r.Count, r.Digest = r.Count+next.Count, cmp.Or(next.Digest, r.Digest)
	r.Rejects, r.Warnings = append(r.Rejects, next.Rejects...), append(r.Warnings, next.Warnings...)
}

// Documents are the operations that some records gave.
type Documents struct {
	// Lines is a feed in JSON Lines, as `tensorwire feed` writes it and `vespa feed` takes it.
	Lines []byte
	Report

	firstRow                           int
	ids                                []byte
	lineLengths, bodyStarts, idLengths []uint32
	// borrowed is the memory of Lines, if that is from packs.
	borrowed *[]byte
}

// documentsOf is a reply to count records, in that reply's memory.
func documentsOf(reply *codecpb.EncodeDocumentsResponse, firstRow, count int) (Documents, error) {
	d := Documents{
		reply.Lines, Report{Count: len(reply.LineLengths), Warnings: reply.Warnings, Digest: reply.Digest},
		firstRow, reply.IdText, reply.LineLengths, reply.BodyStarts, reply.IdLengths, nil,
	}
	isSound := d.Count+len(reply.Errors) == count && len(d.bodyStarts) == d.Count && len(d.idLengths) == d.Count &&
		sum(d.lineLengths) == int64(len(d.Lines)) && sum(d.idLengths) == int64(len(d.ids))
	for n := 0; isSound && n < d.Count; n++ {
		isSound = d.bodyStarts[n] < d.lineLengths[n]
	}
	next := uint64(firstRow)
	for _, bad := range reply.Errors {
		isSound, next = isSound && bad.Error != nil && bad.Row >= next && bad.Row < uint64(firstRow+count), bad.Row+1
		d.Rejects = append(d.Rejects, &RowError{int(bad.Row), asSaid(itemError(bad.Error)), bad.GetId(), bad.GetField(), true})
	}
	if !isSound {
		return d, badReply("the %d lines and %d errors that came do not fit %d records", d.Count, len(reply.Errors), count)
	}
	return d, nil
}

// add appends a copy of the documents that follow.
func (d *Documents) add(next Documents) {
	d.Report.add(next.Report)
	d.Lines, d.ids = append(d.Lines, next.Lines...), append(d.ids, next.ids...)
	d.lineLengths, d.idLengths = append(d.lineLengths, next.lineLengths...), append(d.idLengths, next.idLengths...)
	d.bodyStarts = append(d.bodyStarts, next.bodyStarts...)
}

// endAtReject leaves only the documents before the first bad row, and returns its error.
func (d *Documents) endAtReject() error {
	if len(d.Rejects) == 0 {
		return nil
	}
	bad := d.Rejects[0]
	d.Count, d.Rejects = bad.Row-d.firstRow, nil
	d.lineLengths, d.bodyStarts, d.idLengths = d.lineLengths[:d.Count], d.bodyStarts[:d.Count], d.idLengths[:d.Count]
	d.Lines, d.ids = d.Lines[:sum(d.lineLengths)], d.ids[:sum(d.idLengths)]
	return bad
}

// All gives the documents one by one, for a feed client or plain HTTP.
func (d Documents) All() iter.Seq[Document] {
	return func(yield func(Document) bool) {
		lines, ids, rejects, row := d.Lines, d.ids, d.Rejects, d.firstRow
		for n, length := range d.lineLengths {
			for ; len(rejects) > 0 && rejects[0].Row == row; row++ {
				rejects = rejects[1:]
			}
			if !yield(Document{row, string(cutOff(&ids, int(d.idLengths[n]))), cutOff(&lines, int(length)), int(d.bodyStarts[n])}) {
				return
			}
			row++
		}
	}
}

// Document is one operation: a put, an update or a remove.
type Document struct {
	// Row is that of its record, counted from 0 in the whole input.
	Row int
	// ID is the whole id, such as "id:shop:doc::a-1".
	ID string
	// Line is its part of [Documents.Lines], with the line feed.
	Line []byte

	bodyStart int
}

// Body returns the operation without its id, as /document/v1 takes it.
func (d Document) Body() []byte {
	return slices.Concat([]byte("{"), d.Line[d.bodyStart:len(d.Line)-1])
}

// Method returns the HTTP method: POST for a put, PUT for an update, and DELETE for a remove.
func (d Document) Method() string {
	switch {
	case bytes.HasPrefix(d.Line, []byte(`{"update"`)):
		return "PUT"
	case bytes.HasPrefix(d.Line, []byte(`{"remove"`)):
		return "DELETE"
	default:
		return "POST"
	}
}

// Path returns the escaped path, such as "/document/v1/shop/doc/docid/a-1". Vespa reads no body
// of a remove, so the condition of one follows as a query.
func (d Document) Path() string {
	var parts [5]string
	copy(parts[:], strings.SplitN(d.ID, ":", len(parts)))
	place := "docid"
	if number, ok := strings.CutPrefix(parts[3], "n="); ok {
		place = "number/" + escaped(number)
	} else if group, ok := strings.CutPrefix(parts[3], "g="); ok {
		place = "group/" + escaped(group)
	}
	path := "/document/v1/" + escaped(parts[1]) + "/" + escaped(parts[2]) + "/" + place + "/" + escaped(parts[4])
	var remove struct{ Condition string }
	if d.Method() == "DELETE" && json.Unmarshal(d.Line, &remove) == nil && remove.Condition != "" {
		path += "?condition=" + escaped(remove.Condition)
	}
	return path
}

// escaped is not url.PathEscape, which leaves a +. Vespa would read that as a space.
func escaped(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}
