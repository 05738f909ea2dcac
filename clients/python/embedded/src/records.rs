//! Python's values as the engine's. What is not built in or a plain array is opened by the package.

use pyo3::exceptions::PyException;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple, PyType};
use tensorwire::codec::{ElementType, Labels, TensorType};
use tensorwire::documents::{Datum, MAX_DEPTH, Reason, Tensor, Time};

use crate::buffers::with_bytes;
use crate::plan::element_type;

/// The package's `_inputs.records`.
pub struct Opener {
    ndarray: Py<PyType>,
    dtypes: Vec<(Py<PyAny>, ElementType)>,
    plain: Py<PyAny>,
    tensor: Py<PyAny>,
}

/// What becomes of a value that only the package can open.
#[derive(Clone, Copy, PartialEq)]
enum Others {
    Open,
    /// It is in a tensor, which the package then opens as a whole.
    Stop,
}

impl Opener {
    pub fn new(module: &Bound<'_, PyAny>) -> PyResult<Self> {
        let dtypes = module.getattr("DTYPES")?.cast_into::<PyDict>()?;
        let dtypes = dtypes.iter().map(|(name, dtype)| Ok((dtype.unbind(), element_type(name.extract()?)?)));
        Ok(Self {
            ndarray: module.getattr("ndarray")?.cast_into()?.unbind(),
            dtypes: dtypes.collect::<PyResult<_>>()?,
            plain: module.getattr("plain")?.unbind(),
            tensor: module.getattr("tensor")?.unbind(),
        })
    }

    /// `type_of` gives the type of the tensor that a column fills.
    pub fn record<'t>(
        &self,
        record: &Bound<'_, PyAny>,
        type_of: impl Fn(&str) -> Option<&'t TensorType>,
    ) -> PyResult<Datum> {
        let Ok(columns) = record.cast::<PyDict>() else {
            return match self.open(record) {
                Ok((_, opened)) if opened.is_instance_of::<PyDict>() => self.record(&opened, type_of),
                _ => self.column(record, || None),
            };
        };
        let mut entries = Vec::with_capacity(columns.len());
        for (key, value) in columns {
            let name = key.cast_exact::<PyString>().ok().and_then(|name| name.to_str().ok());
            let key = name.map_or_else(|| self.column(&key, || None), |name| Ok(Datum::Text(name.into())))?;
            let value =
                self.column(&value, || if let Datum::Text(name) = &key { type_of(name) } else { None })?;
            entries.push((key, value));
        }
        Ok(Datum::Map(entries))
    }

    /// An exception is the fault of that value alone, unless it is one such as KeyboardInterrupt.
    pub fn column<'t>(
        &self,
        value: &Bound<'_, PyAny>,
        ty: impl FnOnce() -> Option<&'t TensorType>,
    ) -> PyResult<Datum> {
        let read = match self.datum(value, Others::Stop, 0) {
            Ok(Some(datum)) => return Ok(datum),
            Err(error) => Err(error),
            Ok(None) => self.whole_column(value, ty()),
        };
        read.or_else(|error| {
            if !error.is_instance_of::<PyException>(value.py()) {
                return Err(error);
            }
            let own = error.value(value.py()).getattr("message").and_then(|message| message.extract());
            let problem = own.unwrap_or_else(|_| format!("the value cannot be read: {error}"));
            Ok(Datum::Unreadable(Reason::InvalidValue.says(problem)))
        })
    }

    fn whole_column(&self, value: &Bound<'_, PyAny>, ty: Option<&TensorType>) -> PyResult<Datum> {
        match ty {
            Some(ty) => {
                self.of_opened(&self.tensor.bind(value.py()).call1((value, ty.as_written()))?.extract()?, 0)
            }
            None => Ok(self.datum(value, Others::Open, 0)?.unwrap_or(Datum::Null)),
        }
    }

    /// `None` if it has a value that `others` stops at.
    fn datum(&self, value: &Bound<'_, PyAny>, others: Others, depth: usize) -> PyResult<Option<Datum>> {
        Ok(Some(if let Ok(text) = value.cast_exact::<PyString>() {
            Datum::Text(text.to_str()?.into())
        } else if let Some(array) = self.array(value, None)? {
            array
        } else if let Ok(number) = value.cast_exact::<PyInt>() {
            number.extract::<i64>().map_or_else(
                |_| number.str().map(|digits| whole(digits.to_string())),
                |number| Ok(Datum::Integer(number.into())),
            )?
        } else if let Ok(number) = value.cast::<PyFloat>() {
            Datum::Float(number.value())
        } else if value.is_none() {
            Datum::Null
        } else if let Ok(truth) = value.cast_exact::<PyBool>() {
            Datum::Bool(truth.is_true())
        } else if let Ok(bytes) = value.cast::<PyBytes>() {
            Datum::Bytes(bytes.as_bytes().to_vec())
        } else if depth > MAX_DEPTH {
            return Err(pyo3::exceptions::PyValueError::new_err(format!(
                "it is nested deeper than {MAX_DEPTH} levels"
            )));
        } else if let Ok(list) = value.cast_exact::<PyList>() {
            return self.list(list, others, depth);
        } else if let Ok(map) = value.cast_exact::<PyDict>() {
            let mut entries = Vec::with_capacity(map.len());
            for (key, value) in map {
                let Some(key) = self.datum(&key, others, depth + 1)? else { return Ok(None) };
                let Some(value) = self.datum(&value, others, depth + 1)? else { return Ok(None) };
                entries.push((key, value));
            }
            Datum::Map(entries)
        } else if others == Others::Stop {
            return Ok(None);
        } else if let Ok(tuple) = value.cast_exact::<PyTuple>() {
            return self.list(&tuple.to_list(), others, depth);
        } else {
            self.of_opened(&self.open(value)?, depth + 1)?
        }))
    }

    fn list(&self, list: &Bound<'_, PyList>, others: Others, depth: usize) -> PyResult<Option<Datum>> {
        let floats =
            list.iter().map_while(|item| item.cast_exact::<PyFloat>().ok().map(|number| number.value()));
        let mut data = Vec::new();
        for number in floats {
            data.reserve(8 * list.len() - data.len().min(8 * list.len()));
            data.extend_from_slice(&number.to_le_bytes());
        }
        if !data.is_empty() && data.len() == 8 * list.len() {
            return Ok(Some(tensor(ElementType::Float64, vec![list.len() as u64], data, None)));
        }
        let items = list.iter().map(|item| self.datum(&item, others, depth + 1));
        Ok(items.collect::<PyResult<Option<_>>>()?.map(Datum::List))
    }

    /// A numpy array whose elements lie as the codec takes them.
    fn array(&self, value: &Bound<'_, PyAny>, labels: Option<Labels>) -> PyResult<Option<Datum>> {
        let py = value.py();
        if value.get_type_ptr().cast() != self.ndarray.as_ptr() {
            return Ok(None);
        }
        let dtype = value.getattr(intern!(py, "dtype"))?;
        let Some(&(_, element_type)) = self.dtypes.iter().find(|(known, _)| known.is(&dtype)) else {
            return Ok(None);
        };
        let Ok(data) = with_bytes(value, |bytes| Ok(bytes.to_vec())) else { return Ok(None) };
        let shape = value.getattr(intern!(py, "shape"))?.cast_into::<PyTuple>()?;
        let shape = shape.iter().map(|size| size.extract()).collect::<PyResult<_>>()?;
        Ok(Some(tensor(element_type, shape, data, labels)))
    }

    fn open<'py>(&self, value: &Bound<'py, PyAny>) -> PyResult<(String, Bound<'py, PyAny>)> {
        self.plain.bind(value.py()).call1((value,))?.extract()
    }

    /// The package says what kind of value it has found.
    fn of_opened(&self, (kind, value): &(String, Bound<'_, PyAny>), depth: usize) -> PyResult<Datum> {
        let datum = match &**kind {
            "decimal" => Some(Datum::Decimal(value.extract()?)),
            "uuid" => Some(Datum::Uuid(value.extract()?)),
            "time" => Time::parse(value.extract()?).map(Datum::Time),
            "tensor" => {
                let (array, given): (Bound<PyAny>, Option<Vec<String>>) = value.extract()?;
                let labels = given.map(|given| {
                    let mut labels = Labels::default();
                    labels.extend(given.iter().map(String::as_str));
                    labels
                });
                self.array(&array, labels)?
            }
            _ => self.datum(value, Others::Open, depth)?,
        };
        Ok(datum.unwrap_or_else(|| {
            Datum::Unreadable(Reason::InvalidValue.says(format!("this {kind} cannot be read")))
        }))
    }
}

fn whole(digits: String) -> Datum {
    digits.parse().map_or(Datum::Decimal(digits), Datum::Integer)
}

fn tensor(element_type: ElementType, shape: Vec<u64>, data: Vec<u8>, labels: Option<Labels>) -> Datum {
    Tensor::try_new(element_type, shape, data, labels)
        .map_or_else(Datum::Unreadable, |tensor| Datum::Tensor(tensor.into()))
}
