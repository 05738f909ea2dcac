package tensorwire

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"tensorwire/codecpb"
)

// Error is a refused input or a failed call. A failure of the caller's own reader
// or writer is not an Error: it is wrapped, for [errors.Is] to find.
type Error struct {
	Code codes.Code
	// Reason is the server's stable name for the cause, such as "VALUE_OUT_OF_RANGE".
	// It is empty if the error arose on the network, or if the input could not be sent.
	Reason string
	// Message is for people, and may change between releases.
	Message string
	// Remedies names the ways out, best first, such as "REINTERPRET" or "SATURATE".
	Remedies []string
	// Problem is, with Remedies, the message without its advice.
	Problem string

	retryAfter time.Duration
	// said is the server's message, if Message has other words.
	said string
}

func (e *Error) Error() string {
	if e.Reason == "" {
		return fmt.Sprintf("tensorwire: %v: %s", e.Code, e.Message)
	}
	return fmt.Sprintf("tensorwire: %s: %s", e.Reason, e.Message)
}

// GRPCStatus lets [status.Code] read the error.
func (e *Error) GRPCStatus() *status.Status {
	return status.New(e.Code, e.Message)
}

// Is matches [context.DeadlineExceeded] and [context.Canceled] by the error's code.
func (e *Error) Is(target error) bool {
	return target == context.DeadlineExceeded && e.Code == codes.DeadlineExceeded ||
		target == context.Canceled && e.Code == codes.Canceled
}

// RowError is the failure of a row in [EncodeRows] or [DecodeRows], or of a record.
type RowError struct {
	// Row is counted from 0 in the whole input.
	Row int
	// Err is the row's own [Error].
	Err error
	// ID and Field are a record's key and the field at fault, where they are known.
	ID, Field string

	// isPlaced is set if Err's message names the row.
	isPlaced bool
}

func (e *RowError) Error() string {
	if e.isPlaced {
		return e.Err.Error()
	}
	return fmt.Sprintf("row %d: %v", e.Row, e.Err)
}

func (e *RowError) Unwrap() error { return e.Err }

// ReasonOf returns the Reason of the [Error] in err's chain, or "" if there is none.
func ReasonOf(err error) string {
	var e *Error
	if errors.As(err, &e) {
		return e.Reason
	}
	return ""
}

// ownError is nil for an error of the caller's reader or writer, even if that wraps
// the Error of another call: such an error says nothing about this one.
func ownError(err error) *Error {
	e, _ := err.(*Error)
	return e
}

func invalid(format string, args ...any) error {
	return &Error{Code: codes.InvalidArgument, Message: fmt.Sprintf(format, args...)}
}

// badReply is for a reply that contradicts its request or itself.
func badReply(format string, args ...any) error {
	return &Error{Code: codes.Internal, Message: fmt.Sprintf(format, args...)}
}

func callError(err error) *Error {
	s := status.Convert(err)
	e := &Error{Code: s.Code(), Message: s.Message()}
	for _, detail := range s.Details() {
		switch detail := detail.(type) {
		case *errdetails.ErrorInfo:
			e.Reason = detail.GetReason()
			if metadata := detail.GetMetadata(); metadata["remedies"] != "" {
				e.advise(metadata["problem"], strings.Split(metadata["remedies"], ","))
			}
		case *errdetails.RetryInfo:
			e.retryAfter = detail.GetRetryDelay().AsDuration()
		}
	}
	return e
}

func itemError(item *codecpb.ItemError) error {
	if item == nil {
		return nil
	}
	e := &Error{Code: codes.Code(item.GetCode()), Reason: item.GetReason(), Message: item.GetMessage()}
	e.advise(item.GetProblem(), item.GetRemedies())
	return e
}

// transient tells whether the same call may succeed later.
func transient(err error) bool {
	e := ownError(err)
	return e != nil && (e.Code == codes.Unavailable || e.Reason == "OVERLOADED")
}

// tooLarge tells whether smaller messages might do. A limit of gRPC or of a proxy gives no reason.
func tooLarge(err error) bool {
	e := ownError(err)
	if e == nil || e.Code != codes.ResourceExhausted {
		return false
	}
	return e.Reason == "REQUEST_TOO_LARGE" || e.Reason == "REPLY_TOO_LARGE" || e.Reason == "MEMORY_LIMIT" || e.Reason == ""
}

// aboutInput tells whether the tensor is at fault, and not the server or the connection.
func aboutInput(err error) bool {
	e := ownError(err)
	return e != nil && (e.Code == codes.InvalidArgument || e.Code == codes.ResourceExhausted) && !transient(err)
}
