//! Generates the gRPC code with protox, so that building needs no protoc.

#[cfg(feature = "app")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use prost::Message;

    println!("cargo::rerun-if-changed=proto");
    let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    let files = protox::compile(["tensorwire/v1/codec.proto", "tensorwire/v1/documents.proto"], ["proto"])?;
    std::fs::write(out.join("descriptors.bin"), files.encode_to_vec())?;
    let mut package = prost_types::FileDescriptorProto::default();
    for file in &files.file {
        package.service.extend_from_slice(&file.service);
        package.message_type.extend_from_slice(&file.message_type);
    }
    std::fs::write(out.join("weights.rs"), weights::generate(&package))?;
    std::fs::write(out.join("bulks.rs"), bulks(&package))?;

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

/// For src/service/wire.rs: each reply's fields of bytes or text, which can be sent from where they are.
#[cfg(feature = "app")]
fn bulks(file: &prost_types::FileDescriptorProto) -> String {
    use prost_types::field_descriptor_proto::{Label, Type};

    let methods = || file.service.iter().flat_map(|service| &service.method);
    let is_reply = |name| methods().any(|method| method.output_type().ends_with(&format!(".{name}")));
    let implement = |reply: &prost_types::DescriptorProto| {
        let fields = reply.field.iter().filter(|field| field.label() != Label::Repeated);
        let cases = fields.filter(|field| matches!(field.r#type(), Type::Bytes | Type::String)).map(|field| {
            let (number, place) = (field.number(), format!("self.r#{}", field.name()));
            let into = if field.r#type() == Type::String { ".into()" } else { "" };
            format!("if {place}.len() >= _least {{ return Some(({number}, std::mem::take(&mut {place}){into})); }}\n")
        });
        let cases: String = cases.collect();
        let method =
            format!("fn take_bulk(&mut self, _least: usize) -> Option<(u32, Bytes)> {{ {cases} None }}");
        format!("impl HasBulk for super::proto::{} {{ {method} }}\n", reply.name())
    };
    file.message_type.iter().filter(|message| is_reply(message.name())).map(implement).collect()
}

/// The tables of src/service/weight.rs: what each field of a request becomes when it is parsed.
#[cfg(feature = "app")]
mod weights {
    use std::collections::BTreeSet;

    use prost_types::field_descriptor_proto::{Label, Type};
    use prost_types::{FieldDescriptorProto, FileDescriptorProto};

    pub fn generate(file: &FileDescriptorProto) -> String {
        let methods = file.service.iter().flat_map(|service| &service.method);
        let mut wanted: Vec<_> = methods.map(|method| short(method.input_type())).collect();
        let (mut done, mut code) = (BTreeSet::new(), String::new());
        while let Some(name) = wanted.pop() {
            if !done.insert(name) {
                continue;
            }
            let message = file.message_type.iter().find(|message| message.name() == name);
            let fields = &message.expect("requests are made of the file's top-level messages").field;
            let nested = fields.iter().filter(|field| field.r#type() == Type::Message);
            wanted.extend(nested.map(|field| short(field.type_name())));
            let entries: String = fields.iter().filter_map(entry).collect();
            code += &format!(
                "impl Weighed for super::proto::{name} {{ const FIELDS: Fields = &[{entries}]; }}\n"
            );
        }
        code
    }

    fn short(name: &str) -> &str {
        name.rsplit_once('.').map_or(name, |(_, short)| short)
    }

    /// Lists grow by doubling, so they count twice. A varint may take one byte on the wire.
    fn entry(field: &FieldDescriptorProto) -> Option<String> {
        use Type::*;
        let inner = format!("super::proto::{}", short(field.type_name()));
        let kind = match (field.r#type(), field.label() == Label::Repeated) {
            (Message, false) => format!("Nested({inner}::FIELDS)"),
            (Message, true) => format!("Item(2 * size_of::<{inner}>(), {inner}::FIELDS)"),
            (Bytes, false) => "Shared".to_owned(),
            (Bytes | String | Group, _) | (_, false) => return None,
            (Bool | Float | Double | Fixed32 | Fixed64 | Sfixed32 | Sfixed64, true) => "Packed(2)".to_owned(),
            (Int32 | Uint32 | Sint32 | Enum, true) => "Packed(2 * 4)".to_owned(),
            (Int64 | Uint64 | Sint64, true) => "Packed(2 * 8)".to_owned(),
        };
        Some(format!("({}, {kind}), ", field.number()))
    }
}
