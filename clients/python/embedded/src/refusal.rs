//! The codec's and the engine's errors on their way to Python.

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use tensorwire::codec::{self, Reason};
use tensorwire::documents::{self, Place};

pyo3::create_exception!(tensorwire_embedded, Refusal, PyException, "Its arguments are those of a `Fault`.");

pyo3::create_exception!(
    tensorwire_embedded,
    DocumentRefusal,
    PyException,
    "Its argument is a `DocumentFault`."
);

pub type Result<T> = std::result::Result<T, Fault>;

/// The reason, the message, the message without its advice, and the remedies.
#[derive(IntoPyObject)]
pub struct Fault(&'static str, String, String, Vec<&'static str>);

impl Fault {
    pub fn of_option(error: &documents::Error) -> Self {
        Self(Reason::InvalidRequest.name(), error.to_string(), error.to_string(), Vec::new())
    }

    pub fn no_memory(bytes: u64) -> Self {
        let message = format!("the result needs another {bytes} bytes of memory, which is more than is free");
        Self(Reason::MemoryLimit.name(), message.clone(), message, Vec::new())
    }
}

impl From<codec::Error> for Fault {
    fn from(error: codec::Error) -> Self {
        let reason = match error.reason() {
            // The only limit on a result is the machine's memory.
            Reason::OutputTooLarge => Reason::MemoryLimit,
            reason => reason,
        };
        let remedies = error.remedies().iter().map(|remedy| remedy.name()).collect();
        Self(reason.name(), error.to_string(), error.without_advice().to_string(), remedies)
    }
}

impl From<Fault> for PyErr {
    fn from(Fault(reason, message, problem, remedies): Fault) -> Self {
        Refusal::new_err((reason, message, problem, remedies))
    }
}

/// A [`Fault`], and then the row, the id and the field.
#[derive(IntoPyObject)]
pub struct DocumentFault(Fault, Option<u64>, Option<String>, Option<String>);

impl From<documents::Error> for DocumentFault {
    fn from(error: documents::Error) -> Self {
        let remedies = error.remedies.iter().map(documents::Remedy::name).collect();
        let fault = Fault(error.reason.name(), error.to_string(), error.problem.clone(), remedies);
        let row = if let Some(Place::Row(row)) = error.place { Some(row) } else { None };
        Self(fault, row, error.id.clone(), error.field.clone())
    }
}

pub fn refused(error: documents::Error) -> PyErr {
    DocumentRefusal::new_err((DocumentFault::from(error),))
}
