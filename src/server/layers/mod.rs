//! The stack that every call goes through. Each layer's future lasts until the call's last byte.

mod admit;
mod deadline;
mod deliver;
mod exchange;
mod observe;
mod screen;
mod send_status;

use std::sync::Arc;

use tower::ServiceBuilder;
use tower::util::BoxCloneSyncService;

use self::admit::Admit;
use self::deadline::Deadline;
use self::deliver::Deliver;
use self::exchange::Around;
pub use self::exchange::Exchange;
use self::observe::Observe;
use self::screen::Screen;
use self::send_status::SendStatus;
use super::state::Server;
use crate::service::Refusal;

pub type Stack = BoxCloneSyncService<Exchange, (), Refusal>;

pub fn stack(server: &Arc<Server>) -> Stack {
    let stack = ServiceBuilder::new()
        // Metrics, logs and traces, with the status that the client gets.
        .layer(Around(Observe))
        // Sends the status of a call that failed anywhere below. Up to here a refusal is typed.
        .layer(Around(SendStatus))
        // Drops all below at the deadline, on a stall, or when the drain runs out.
        .layer(Around(Deadline))
        // Refuses what is not a gRPC call of a known method.
        .layer(Around(Screen))
        // Charges the call to the memory budget, or refuses it.
        .layer(Around(Admit))
        // Runs tonic's routes, and moves their bytes as fast as the client takes them.
        .service(Deliver::new(server));
    BoxCloneSyncService::new(stack)
}
