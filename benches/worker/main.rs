//! The Rust side of `benches/run`: our codec, the echo servers that set the limits, and a client.

mod client;
mod codec;
mod echo;
mod table;
mod transport;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let number = |text: &str| text.parse::<usize>().unwrap();
    match args[..] {
        [work, format, ty, element, input, output] => codec::rounds(work, format, ty, element, input, output),
        ["tcp-echo", host] => echo::tcp(host),
        ["tonic-echo"] => echo::tonic(),
        ["tcp", address, mebibytes, ahead] => {
            println!("{}", runtime().block_on(client::tcp(address, number(mebibytes) << 20, number(ahead))))
        }
        [rpc @ ("EncodeStream" | "DecodeStream"), address, mebibytes] => {
            println!("{}", runtime().block_on(client::stream(address, rpc, number(mebibytes) << 20)))
        }
        ["unary", address, cells, calls] => {
            runtime().block_on(client::unary(address, number(cells), number(calls)))
        }
        ["batch", address, calls] => runtime().block_on(client::batches(address, number(calls))),
        ["transposes", address, count] => runtime().block_on(client::transposes(address, number(count))),
        [job @ ("table" | "transposed-table"), address, mebibytes] => {
            println!(
                "{}",
                runtime().block_on(table::encode(address, number(mebibytes) << 20, job != "table"))
            )
        }
        ["p99", address] => println!("{}", runtime().block_on(client::p99(address))),
        _ => panic!("this program is for benches/run"),
    }
}
