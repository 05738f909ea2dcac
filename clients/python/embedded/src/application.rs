//! The mappings that an `Embedded` holds, and its three calls for them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};
use tensorwire::application::OnDisk;
use tensorwire::documents::{HitReader, Mapping, Mappings, Note, Querier, Report, Texts, in_mapping};

use crate::feeding::{Fed, Feeding, SHORT_WORK, Spare};
use crate::hits::Table;
use crate::memory;
use crate::records::Opener;
use crate::refusal::refused;

/// After a call of more bytes than this, its buffers are not kept.
const KEPT: usize = 4 << 20;

/// The name, the type and the column of each field or input.
type Targets<'a> = Vec<(&'a str, String, &'a str)>;
/// A mapping's name, digest, document type and namespace, whether it updates, its fields and its inputs.
type Listed<'a> = (&'a str, &'a str, &'a str, &'a str, bool, Targets<'a>, Targets<'a>);

#[pyclass(frozen)]
pub struct Application {
    mappings: Mappings,
    /// What was read, from which a copy can be made anywhere.
    texts: Texts,
    idle: HashMap<String, Idle>,
    opener: Opener,
}

/// The compiled plans of a mapping's last calls. A thread that finds none compiles its own, and so
/// does a child that was forked while one was in use.
struct Idle {
    feeder: Mutex<Option<Spare>>,
    querier: Mutex<Option<Querier>>,
    reader: Mutex<Option<Box<HitReader>>>,
    /// The key of each input in a query's body.
    parameters: Vec<Py<PyString>>,
}

fn take<T>(slot: &Mutex<Option<T>>) -> Option<T> {
    slot.try_lock().ok()?.take()
}

fn keep<T>(slot: &Mutex<Option<T>>, value: Option<T>, size: usize) {
    if let (Ok(mut slot), ..=KEPT) = (slot.try_lock(), size) {
        *slot = value;
    }
}

#[pymethods]
impl Application {
    /// Reads the folder at `path`, or else finds it in the `texts` that another has read.
    #[new]
    fn new(
        path: PathBuf,
        texts: Option<Vec<(PathBuf, Vec<u8>)>>,
        opener: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let (mappings, texts) = match texts.map(|texts| Texts(texts.into_iter().collect())) {
            Some(texts) => (Mappings::load(&texts, &path), texts),
            None => {
                let folder = OnDisk::default();
                (Mappings::load(&folder, &path), folder.into_texts())
            }
        };
        let mappings = mappings.map_err(refused)?;
        let idle = mappings.iter().map(|(name, mapping)| {
            let parameter = |(input, ..): (&str, _, _)| {
                PyString::intern(opener.py(), &format!("input.query({input})")).unbind()
            };
            let (feeder, querier, reader) = (Mutex::default(), Mutex::default(), Mutex::default());
            (
                name.to_owned(),
                Idle { feeder, querier, reader, parameters: mapping.inputs().map(parameter).collect() },
            )
        });
        let idle = idle.collect::<HashMap<_, _>>();
        Ok(Self { idle, mappings, texts, opener: Opener::new(opener)? })
    }

    fn texts<'py>(&self, py: Python<'py>) -> Vec<(&std::ffi::OsStr, Bound<'py, PyBytes>)> {
        self.texts.0.iter().map(|(path, text)| (path.as_os_str(), PyBytes::new(py, text))).collect()
    }

    /// The document type, the namespace, and whether it makes updates.
    fn describe(&self, name: &str) -> PyResult<(Option<&str>, Option<&str>, bool)> {
        self.get(name).map(|mapping| (mapping.document_type(), mapping.namespace(), mapping.updates()))
    }

    fn digest(&self, name: &str) -> PyResult<&str> {
        self.get(name).map(|mapping| mapping.digest())
    }

    fn mappings(&self) -> Vec<Listed<'_>> {
        let all = self.mappings.iter().map(|(name, own)| {
            let inputs = own.inputs().map(|(name, ty, column)| (name, ty.unwrap_or_default(), column));
            let (document_type, namespace) =
                (own.document_type().unwrap_or(""), own.namespace().unwrap_or(""));
            (
                name,
                own.digest(),
                document_type,
                namespace,
                own.updates(),
                own.fields().collect(),
                inputs.collect(),
            )
        });
        all.collect()
    }

    fn encode_documents<'py>(
        &self,
        rows: &Bound<'py, PyAny>,
        name: &str,
        is_table: bool,
        is_update: bool,
        keeps_rejects: bool,
        tick: &Bound<'py, PyAny>,
    ) -> PyResult<Fed<'py>> {
        let (mapping, idle) = (self.get(name)?, &self.idle[name]);
        let feeding = Feeding::new(mapping, is_update, keeps_rejects, tick, take(&idle.feeder));
        let (fed, spare, size) =
            if is_table { feeding.table(rows) } else { feeding.records(rows, &self.opener) }?;
        keep(&idle.feeder, Some(spare), size);
        Ok(fed)
    }

    fn encode_query<'py>(&self, values: &Bound<'py, PyDict>, name: &str) -> PyResult<Bound<'py, PyDict>> {
        let (py, mapping, idle) = (values.py(), self.get(name)?, &self.idle[name]);
        let given: Vec<_> = values.iter().collect();
        let mut values = Vec::with_capacity(given.len());
        for (key, value) in &given {
            let key = key.cast::<PyString>()?.to_str()?;
            values.push((key, self.opener.column(value, || mapping.tensor_of_value(key))?));
        }
        let size = values.iter().map(|(_, value)| value.size()).sum();
        let mut querier =
            take(&idle.querier).unwrap_or_else(|| Querier::new(mapping.clone(), Some(memory::meter())));
        let parameters = match size {
            ..=SHORT_WORK => querier.encode(&values),
            _ => py.detach(|| querier.encode(&values)),
        };
        let body = PyDict::new(py);
        for parameter in parameters.map_err(refused)? {
            let text = PyString::from_bytes(py, parameter.value)?.into_any();
            let value =
                if parameter.is_hex { text } else { py.import("json")?.call_method1("loads", (text,))? };
            body.set_item(&idle.parameters[parameter.index], value)?;
        }
        keep(&idle.querier, Some(querier), size);
        Ok(body)
    }

    /// The table, whether Vespa says that it is incomplete, and the warnings.
    #[pyo3(signature = (body, name, labelled = false))]
    fn decode_documents(
        &self,
        py: Python<'_>,
        body: &[u8],
        name: &str,
        labelled: bool,
    ) -> PyResult<(Table, bool, Vec<String>)> {
        let (mapping, idle) = (self.get(name)?, &self.idle[name]);
        let new = || HitReader::new(mapping.clone(), Some(memory::meter())).into();
        let (mut reader, mut report) = (take(&idle.reader).unwrap_or_else(new), Report::default());
        let mut decode = || reader.read(body, labelled, &mut report);
        let hits = if body.len() > SHORT_WORK { py.detach(decode) } else { decode() }.map_err(refused)?;
        keep(&idle.reader, Some(reader), body.len());
        let is_incomplete = report.notes.contains(&Note::Degraded) || report.notes.contains(&Note::Continues);
        Ok((Table(hits), is_incomplete, report.notes.iter().map(|note| note.worded(in_mapping)).collect()))
    }
}

impl Application {
    fn get(&self, name: &str) -> PyResult<&Arc<Mapping>> {
        self.mappings.get(name).map_err(refused)
    }
}
