//! A model in several safetensors files, with an index that says which tensor is in which.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::safetensors::{self, Listing, MAX_HEADER};
use crate::files::{Input, Result, quoted};

/// Lists the tensors of all shards, and appends each shard's path to `paths`.
pub(super) fn read(index: &mut Input, paths: &mut Vec<PathBuf>) -> Result<Listing> {
    let homes = weight_map(index)?;
    let Some(folder) = index.path().and_then(Path::parent) else {
        return Err(index.question("an index must be given by its path, since its shards lie beside it"));
    };
    let (mut entries, mut metadata, mut found) = (Vec::new(), BTreeMap::new(), HashSet::new());
    for shard in homes.values().collect::<BTreeSet<_>>() {
        // A link is followed all the same: in Hugging Face's cache, every shard is one.
        if !Path::new(shard).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Err(index.fault(format!("the shard {} is outside the index's folder", quoted(shard))));
        }
        let path = if folder == Path::new("") { Path::new(".") } else { folder }.join(shard);
        if !path.is_file() {
            return Err(
                index.fault(format!("the shard {} is not beside it; download that too", quoted(shard)))
            );
        }
        let (own, own_metadata) = safetensors::read(&mut Input::open(&path)?, Some(paths.len()))?;
        // A tensor that the index forgets is part of the model, as it is for those who load one.
        for entry in own.into_iter().filter(|entry| homes.get(&entry.name).is_none_or(|home| home == shard)) {
            if !found.insert(entry.name.clone()) {
                let name = quoted(&entry.name);
                return Err(
                    index.fault(format!("several shards have {name}, and the index names none for it"))
                );
            }
            entries.push(entry);
        }
        metadata.extend(own_metadata);
        paths.push(path);
    }
    match homes.iter().find(|(name, _)| !found.contains(*name)) {
        Some((name, shard)) => Err(index.fault(format!(
            "the shard {} lacks {}; the index is of another version of the model",
            quoted(shard),
            quoted(name)
        ))),
        None => Ok((entries, metadata)),
    }
}

fn weight_map(index: &mut Input) -> Result<BTreeMap<String, String>> {
    let mut text = Vec::new();
    if index.read(MAX_HEADER + 1, &mut text)? > MAX_HEADER {
        return Err(index.fault(format!("an index may have at most {MAX_HEADER} bytes")));
    }
    let json = text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&text);
    let mut whole: BTreeMap<String, Value> = serde_json::from_slice(json)
        .map_err(|error| index.fault(format!("the index is damaged: {error}")))?;
    let map = whole.remove("weight_map").and_then(|map| serde_json::from_value(map).ok());
    map.ok_or_else(|| index.fault("the index has no \"weight_map\" from tensors' names to files' names"))
}
