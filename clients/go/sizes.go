package tensorwire

// The sizes that all clients share, in bytes unless they count something else.
const (
	// Above this much input a stream holds less of the server's memory than a unary call.
	maxUnaryInput = 1 << 20
	chunkSize     = 256 << 10
	// A message of rows, or of a batch. It fits the server's window with its header.
	maxMessageInput  = 960 << 10
	maxMessageRows   = 8192
	messagesInFlight = 3
	// A body to decode that is longer goes in parts.
	maxWholeBody = 3 << 20
	// Output that a writer gets only when more follows or the call has succeeded.
	heldOutput = 1 << 20
	// Input that is kept for a retry, if its reader cannot seek.
	keptInput = 4 << 20
)
