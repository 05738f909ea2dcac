//! A call's requests, from HTTP/2 frames to whole messages.
//!
//! The connection's task moves each frame into the call's [inbox](inbox::Inbox) as it arrives, so
//! that nothing waits in h2, where no budget sees it. The call's task takes messages out, and only
//! that gives the client room to send more.

mod body;
mod inbox;
mod inflate;
mod intake;

pub use self::body::Requests;
pub use self::inflate::ACCEPTED_ENCODINGS;
pub use self::intake::Intake;
