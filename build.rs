//! Generates the gRPC code with protox, so that building needs no protoc.

#[cfg(feature = "app")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use prost::Message;

    println!("cargo::rerun-if-changed=proto");
    let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    let files = protox::compile(["tensorwire/v1/codec.proto"], ["proto"])?;
    std::fs::write(out.join("descriptors.bin"), files.encode_to_vec())?;

    tonic_prost_build::configure().build_server(false).bytes(".").compile_fds(files.clone())?;

    // The server is generated apart, since only it charges messages to the memory budget.
    std::fs::create_dir_all(out.join("server"))?;
    tonic_prost_build::configure()
        .build_client(false)
        .extern_path(".tensorwire.v1", "crate::service::proto")
        .codec_path("crate::service::wire::MeteredCodec")
        .out_dir(out.join("server"))
        .compile_fds(files)?;
    Ok(())
}

#[cfg(not(feature = "app"))]
fn main() {}
