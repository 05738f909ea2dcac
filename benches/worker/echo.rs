//! Servers that do nothing but send back what they get. Each prints its address.

use std::convert::Infallible;
use std::io::{Read, Write};

use tensorwire::proto::{EncodeRequest, EncodeResponse};
use tonic::body::Body;
use tonic::{Request, Response, Status};

use crate::transport::{CHUNK, serve, tune};

pub fn tcp(host: &str) {
    let listener = std::net::TcpListener::bind((host, 0)).unwrap();
    println!("{}", listener.local_addr().unwrap());
    let mut buffer = vec![0; CHUNK];
    for mut socket in listener.incoming().flatten() {
        tune(&socket);
        while let Ok(len @ 1..) = socket.read(&mut buffer) {
            socket.write_all(&buffer[..len]).unwrap();
        }
    }
}

/// Answers Encode with the request's data, with no router and no layers.
pub fn tonic() {
    let echo = tower::service_fn(|request: Request<EncodeRequest>| async {
        let request = request.into_inner();
        let reply = EncodeResponse {
            encoded: request.tensor.unwrap_or_default().data,
            text: String::new(),
            r#type: request.r#type,
        };
        Ok::<_, Status>(Response::new(reply))
    });
    serve(tower::service_fn(move |request: http::Request<Body>| async move {
        Ok::<_, Infallible>(
            tonic::server::Grpc::new(tonic_prost::ProstCodec::default()).unary(echo, request).await,
        )
    }));
}
