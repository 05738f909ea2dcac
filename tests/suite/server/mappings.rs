//! The folder of mappings: at the start, and as it changes.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use tensorwire::proto::*;
use tonic::Code;

use crate::support::assert_mentions;
use crate::support::calls::refused;
use crate::support::process::{Server, eventually, output, serve};
use crate::support::tables::records;

const SCHEMA: &str = "document doc { field year type int {} }";

/// As the kubelet does it for a ConfigMap: the files are links into a hidden folder, which is swapped.
fn publish(folder: &Path, version: &str, mapping: &str) {
    fs::create_dir(folder.join(version)).unwrap();
    for (name, text) in [("doc.sd", SCHEMA), ("items.toml", &format!("schema = 'doc.sd'\n{mapping}"))] {
        fs::write(folder.join(version).join(name), text).unwrap();
        symlink(Path::new("..data").join(name), folder.join(name)).ok();
    }
    symlink(version, folder.join("..next")).unwrap();
    fs::rename(folder.join("..next"), folder.join("..data")).unwrap();
}

#[test]
fn a_bad_mapping_or_folder_stops_the_start() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    let fails = |parts: &[&str]| {
        let run = output(&mut serve(&["--mappings", path]));
        assert!(!run.status.success());
        assert_mentions(String::from_utf8_lossy(&run.stderr), parts);
    };
    fails(&["--mappings", path, "no folder with a mapping"]);
    publish(folder.path(), "..1", "namespce = 'a'");
    fails(&["--mappings", "items.toml: line 2", "did you mean \"namespace\""]);
}

#[tokio::test]
async fn a_change_is_used_with_no_restart_and_a_bad_one_is_not() {
    let folder = tempfile::tempdir().unwrap();
    publish(folder.path(), "..1", "namespace = 'first'");
    let server = Server::start(&["--mappings", folder.path().to_str().unwrap()]);
    let (client, request) = (server.documents().await, records(r#"{"id":1,"year":2}"#, Vec::new()));
    let call = async || client.clone().encode_documents(request.clone()).await.unwrap().into_inner();
    let changes = |outcome| server.metric(&format!("mapping_changes_total{{outcome=\"{outcome}\"}}"));
    let first = call().await;
    assert_eq!(first.id_text, "id:first:doc::1");

    publish(folder.path(), "..2", "namespace = 'second'");
    eventually("the change is used", || changes("applied") == 1.0).await;
    let second = call().await;
    assert_eq!(second.id_text, "id:second:doc::1");
    let pinned = EncodeDocumentsRequest { digest: first.digest.clone(), ..request.clone() };
    refused(client.clone().encode_documents(pinned).await, Code::FailedPrecondition, "MAPPING_CHANGED");
    assert_eq!(server.metric(&format!("mapping{{name=\"items\",digest=\"{}\"}}", second.digest)), 1.0);
    assert_eq!(server.metric("mapping{"), 2.0);

    publish(folder.path(), "..3", "fields.yaer = 'a'");
    eventually("the warning", || server.log().contains("the old ones stay in use")).await;
    assert_mentions(server.log(), &["WARN", "line 2", "did you mean"]);
    assert_eq!((call().await, changes("refused"), server.metric("mappings_stale")), (second, 1.0, 1.0));

    publish(folder.path(), "..4", "namespace = 'first'");
    fs::write(folder.path().join("other.sd"), "document other {}").unwrap();
    eventually("the mended folder is used", || server.metric("mapping{") == 3.0).await;
    assert_eq!((call().await, server.metric("mappings_stale")), (first, 0.0));
}
