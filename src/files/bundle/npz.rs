//! A zip archive of `.npy` files. The library finds them, and each is then read as a stream of its own.

use std::io::{self, BufReader, Read};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::result::ZipResult;
use zip::{CompressionMethod, ZipArchive};

use super::{Bundle, Entry, Place};
use crate::files::content::Content;
use crate::files::{Error, Input, Result, StoredArray, npy};

/// Beside `format`, `shape` and `data`, scipy saves one of these.
const SPARSE_PARTS: [&str; 4] = ["indptr", "row", "coords", "offsets"];

pub(super) struct Member {
    subject: String,
    stored: Content,
    stored_len: u64,
    method: CompressionMethod,
    is_encrypted: bool,
    len: u64,
    checksum: u32,
}

pub(super) fn read(input: &mut Input, takes_parts: bool) -> Result<Vec<Entry>> {
    let start = input.start(npy::MAGIC.len())?;
    let content = input.content()?;
    let members = list(input.name(), &content).map_err(|error| match &start[..] {
        [] => input.fault("the file is empty"),
        npy::MAGIC => input.question("this is an .npy file, not an archive of them; use --from npy"),
        [b'P', b'K', ..] => input.fault(format!("the archive is damaged or cut short ({error})")),
        _ => input.fault("this is not an .npz file; if it has another format, give that with --from"),
    })?;
    let has = |part: &str| members.iter().any(|(name, _)| name == part);
    if members.iter().any(|(name, _)| name.ends_with("/data.pkl")) {
        return Err(input.fault("this is a PyTorch checkpoint; load it, and save it as safetensors"));
    } else if !takes_parts
        && ["format", "shape", "data"].into_iter().all(has)
        && SPARSE_PARTS.into_iter().any(has)
    {
        return Err(input.fault(
            "this is a scipy sparse matrix, and its arrays are only the parts of one; save matrix.toarray(), or give the matrix to the Python client",
        ));
    }
    let entry = |(name, member): (String, Member)| {
        let array = member.open().map(|(_, array)| array);
        let (dtype, shape, bytes) = match &array {
            Ok(array) => (array.layout.element_type.name(), array.shape.clone(), array.byte_len()),
            Err(_) => ("other", Vec::new(), member.len),
        };
        Entry { name, dtype: dtype.to_owned(), shape, bytes, array, place: Place::Member(member) }
    };
    Ok(members.into_iter().map(entry).collect())
}

fn list(archive_name: &str, content: &Content) -> ZipResult<Vec<(String, Member)>> {
    let mut archive = ZipArchive::new(BufReader::new(content.clone()))?;
    let mut members = Vec::new();
    for number in 0..archive.len() {
        let file = archive.by_index_raw(number)?;
        let name = file.name()?;
        // The Finder adds the latter to what it zips.
        if file.is_dir() || name.starts_with("__MACOSX/") {
            continue;
        }
        let name = name.strip_suffix(".npy").unwrap_or(&name).to_owned();
        let member = Member {
            subject: Bundle::subject(archive_name, &name),
            stored: content.at(file.data_start().unwrap_or(content.len())),
            stored_len: file.compressed_size(),
            method: file.compression(),
            is_encrypted: file.encrypted(),
            len: file.size(),
            checksum: file.crc32(),
        };
        members.push((name, member));
    }
    Ok(members)
}

impl Member {
    /// Reads as far as the elements.
    pub fn open(&self) -> Result<(Input, StoredArray)> {
        let refuse = |cause: &str| Err(Error::File(format!("{}: {cause}; unzip the archive", self.subject)));
        let stored = self.stored.clone().take(self.stored_len);
        let plain: Box<dyn Read + Send> = match self.method {
            _ if self.is_encrypted => return refuse("it is encrypted"),
            CompressionMethod::STORE => Box::new(stored),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(stored)),
            _ => return refuse("it is compressed in a way that numpy does not write"),
        };
        let checked = Checked { plain: CrcReader::new(plain.take(self.len)), checksum: self.checksum };
        let mut input = Input::of_stream(&self.subject, checked, Some(self.len));
        npy::read_header(&mut input).map(|array| (input, array))
    }
}

/// Holds back the last bytes unless the checksum is right, so that no damaged array is ever whole.
struct Checked {
    plain: CrcReader<io::Take<Box<dyn Read + Send>>>,
    checksum: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.plain.read(buffer)?;
        if self.plain.get_ref().limit() == 0 && self.plain.crc().sum() != self.checksum {
            return Err(io::Error::other("its checksum is wrong, so the archive is damaged"));
        }
        Ok(count)
    }
}
