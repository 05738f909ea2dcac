//! What a user has said of a mapping, in its file or in flags, and the one table of its keys.

use std::path::PathBuf;

use super::template::Template;
use crate::documents::error::{Error, Place, Reason, Result, bad_mapping};
use crate::documents::field_type::FieldType;
use crate::documents::id::check_part;
use crate::documents::options::{Knob, Options, Takes, put};
use crate::documents::schema::parse_type;
use crate::escape::quoted;

/// The settings of a mapping, which are yet to be held against its schema.
#[derive(Clone, Default)]
pub struct Spec {
    /// Where the settings that are now being given come from.
    pub(super) source: Source,
    pub(super) schema: Option<(PathBuf, Source)>,
    pub(super) old_schema: Option<(PathBuf, Source)>,
    pub(super) document_type: Option<String>,
    pub(super) namespace: Option<String>,
    pub(super) id: Option<Template>,
    pub(super) group: Option<Template>,
    pub(super) root: Option<String>,
    pub(super) types: Vec<Entry>,
    pub(super) fields: Vec<Entry>,
    pub(super) inputs: Vec<Entry>,
    pub(super) skip: Vec<(String, Source)>,
    pub(super) optional: Vec<String>,
    pub(super) labelled: Vec<String>,
    pub(super) switches: Switches,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Switches {
    pub update: bool,
    pub create: bool,
    pub clears_nulls: bool,
    pub allow_empty: bool,
    pub allow_repeats: bool,
    pub writes_numbers: bool,
}

/// The file and the line of a setting. A flag has none.
#[derive(Clone, Debug, Default)]
pub struct Source(pub Option<(PathBuf, u64)>);

impl Source {
    pub fn is_flag(&self) -> bool {
        self.0.is_none()
    }

    /// Makes `error` the fault of this setting, unless it is already that of a file.
    pub fn blame(&self, error: Error) -> Error {
        match &self.0 {
            _ if error.file.is_some() => error,
            Some((file, line)) => {
                error.classed(Reason::InvalidMapping).in_file(file.display()).at(Place::Line(*line))
            }
            None if error.reason == Reason::InvalidSchema => error,
            None => error.classed(Reason::InvalidMapping),
        }
    }
}

/// A field or an input, as it was given.
#[derive(Clone, Default)]
pub struct Entry {
    pub name: String,
    pub from: Option<String>,
    pub like: Option<String>,
    pub ty: Option<FieldType>,
    pub options: Vec<(&'static Knob<Options>, Option<String>)>,
    pub source: Source,
}

impl Entry {
    pub fn add_option(&mut self, knob: &'static Knob<Options>, value: Option<&str>) -> Result {
        knob.apply(&mut Options::default(), value)?;
        if self.options.iter().any(|(known, _)| known.name == knob.name) {
            return Err(bad_mapping(format!("the option {} is given twice", knob.name)));
        }
        self.options.push((knob, value.map(str::to_owned)));
        Ok(())
    }

    /// Its own options, on top of `base`.
    pub fn options(&self, mut base: Options) -> Result<Options> {
        self.options
            .iter()
            .try_for_each(|(knob, value)| knob.apply(&mut base, value.as_deref()))
            .map(|()| base)
    }

    pub fn blame(&self, error: Error) -> Error {
        self.source.blame(error.classed(Reason::InvalidMapping).in_field(&self.name))
    }
}

/// A key of a mapping's file, which is also the flag of that name.
pub struct Key {
    /// Its name, its value and its line of the manual.
    pub knob: Knob<Spec>,
    /// Whether it bears on feeding.
    pub feeds: bool,
    /// Whether it bears on extracting.
    pub extracts: bool,
}

const fn key(
    name: &'static str,
    takes: Takes,
    help: &'static str,
    set: fn(&mut Spec, &str) -> Result,
) -> Key {
    Key { knob: Knob { name, takes, help, set }, feeds: true, extracts: false }
}

impl Key {
    const fn extracting(mut self, feeds: bool) -> Self {
        (self.feeds, self.extracts) = (feeds, true);
        self
    }
}

/// Every key.
pub static KEYS: [Key; 18] = [
    key(
        "schema",
        Takes::File,
        "The schema (.sd), which gives the document type and each field's type",
        |spec, path| {
            let file = spec.file(path);
            put(&mut spec.schema, file)
        },
    )
    .extracting(true),
    key("document-type", Takes::Text("NAME"), "The document type [default: the schema's]", |spec, name| {
        check_part("the document type", name).and_then(|()| put(&mut spec.document_type, Some(name.into())))
    })
    .extracting(true),
    key(
        "type",
        Takes::Texts("NAME=TYPE"),
        "A field's type, as a schema has it. It comes before the schema's own",
        Spec::add_type,
    )
    .extracting(true),
    key(
        "field",
        Takes::Texts("NAME=COLUMN[,OPTION...]"),
        "Fill a field from a column, or from a path in one such as data.0.embedding",
        Spec::add_field,
    ),
    key("skip", Takes::Texts("COLUMN"), "Keep a column from the field of its name", |spec, column| {
        spec.fields.retain(|field| {
            field.source.is_flag()
                || !spec.source.is_flag()
                || field.name != column
                || field.from.as_ref().is_some_and(|from| from != column)
        });
        spec.skip.push((column.into(), spec.source.clone()));
        Ok(())
    }),
    key(
        "optional",
        Takes::Texts("COLUMN"),
        "Let a column that another flag names be absent from the input",
        |spec, column| {
            spec.optional.push(column.into());
            Ok(())
        },
    ),
    key(
        "root",
        Takes::Text("COLUMN"),
        "Take the members of this column as columns, such as _source or payload",
        |spec, column| put(&mut spec.root, Some(column.into())),
    ),
    key(
        "id",
        Takes::Text("COLUMN"),
        "The column with each document's key, or a template such as '{sku}#{part}' [default: documentid if there is one, or else id]",
        |spec, text| put(&mut spec.id, Some(Template::parse(text)?)),
    ),
    key(
        "group",
        Takes::Text("COLUMN"),
        "The column or the template with each document's group, for streaming mode. For a number, 'n={user}'",
        |spec, text| put(&mut spec.group, Some(Template::parse(text)?.into_group())),
    ),
    key(
        "namespace",
        Takes::Text("NAME"),
        "The namespace of the ids [default: the document type]",
        |spec, name| {
            check_part("the namespace", name).and_then(|()| put(&mut spec.namespace, Some(name.into())))
        },
    ),
    key(
        "update",
        Takes::Switch,
        "Write updates that assign each field, for documents that exist",
        |spec, word| put(&mut spec.switches.update, word == "true"),
    ),
    key("create", Takes::Switch, "Let each update create its document if there is none", |spec, word| {
        put(&mut spec.switches.create, word == "true")
    }),
    key(
        "nulls",
        Takes::Choice("WHAT", || vec!["keep", "clear"]),
        "What a null in an update does to its field [default: keep]",
        |spec, word| put(&mut spec.switches.clears_nulls, word == "clear"),
    ),
    key(
        "allow-empty",
        Takes::Switch,
        "Write a put for a row that fills no field, which blanks its document",
        |spec, word| put(&mut spec.switches.allow_empty, word == "true"),
    ),
    key(
        "allow-repeats",
        Takes::Switch,
        "Write puts for neighbouring rows with one id, of which Vespa keeps the last",
        |spec, word| put(&mut spec.switches.allow_repeats, word == "true"),
    ),
    key("from-schema", Takes::File, "The schema that the input's tensors were written with", |spec, path| {
        let file = spec.file(path);
        put(&mut spec.old_schema, file)
    }),
    key(
        "to",
        Takes::Choice("FORMAT", || vec!["json-hex", "json"]),
        "Whether the dense parts of tensors are hex or numbers [default: json-hex]",
        |spec, word| put(&mut spec.switches.writes_numbers, word == "json"),
    ),
    key(
        "labelled",
        Takes::Texts("NAME"),
        "Write this tensor's labels as the keys of a map, even where they number its blocks",
        |spec, name| {
            spec.labelled.push(name.into());
            Ok(())
        },
    )
    .extracting(false),
];

impl Spec {
    /// Sets one of [`KEYS`] as a flag does, so that it wins over the file. A switch needs no value.
    pub fn set(&mut self, key: &str, value: Option<&str>) -> Result {
        self.source = Source::default();
        let knob = Knob::find(KEYS.iter().map(|key| &key.knob), &[], key, "a key")?;
        knob.apply(self, value).map_err(|error| error.classed(Reason::InvalidMapping))
    }

    /// A path in a file is relative to that file.
    fn file(&self, path: &str) -> Option<(PathBuf, Source)> {
        let whole =
            self.source.0.as_ref().map_or(path.into(), |(file, _)| file.with_file_name("").join(path));
        Some((whole, self.source.clone()))
    }

    pub(super) fn entry(&self, name: &str) -> Entry {
        Entry { name: name.to_owned(), source: self.source.clone(), ..Entry::default() }
    }

    fn add_type(&mut self, text: &str) -> Result {
        let (name, ty) = (text.rsplit_once('=').filter(|(name, _)| !name.trim().is_empty()))
            .ok_or_else(|| bad_mapping("expected NAME=TYPE, as in 'embedding=tensor<float>(x[384])'"))?;
        let entry = Entry { ty: Some(parse_type(ty)?), ..self.entry(name.trim()) };
        add(&mut self.types, entry)
    }

    /// `NAME` alone stands for `NAME=NAME`.
    fn add_field(&mut self, text: &str) -> Result {
        let mut parts = text.split(',');
        let names = parts.next().unwrap_or_default();
        let (field, column) = names.split_once('=').unwrap_or((names, names));
        if field.is_empty() || column.is_empty() {
            return Err(bad_mapping("expected NAME=COLUMN, as in bits=embedding,pack-bits"));
        }
        let mut entry = Entry { from: Some(column.to_owned()), ..self.entry(field) };
        for option in parts.map(str::trim) {
            let (name, value) =
                option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
            entry.add_option(Options::knob(name, &[])?, value)?;
        }
        add(&mut self.fields, entry)
    }
}

/// A flag takes the place of the file's entry.
pub fn add(entries: &mut Vec<Entry>, entry: Entry) -> Result {
    entries.retain(|known| known.name != entry.name || known.source.is_flag() || !entry.source.is_flag());
    if entries.iter().any(|known| known.name == entry.name) {
        return Err(bad_mapping(format!("{} is named twice", quoted(&entry.name))));
    }
    entries.push(entry);
    Ok(())
}
