//! Sends its standard input to each HOST:PORT through rustls, and prints the first line of each answer.
//!
//! All connections are open at once. One thread encrypts for all of them, and another then writes
//! to their sockets, last first, as the tasks of an asynchronous runtime may.
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::{env, error, fs, io, thread};

use ring::aead;
use rustls::{ClientConfig, ClientConnection, RootCertStore};

type Result<T> = std::result::Result<T, Box<dyn error::Error>>;

fn configure(suite: &str) -> Result<Arc<ClientConfig>> {
    let mut roots = RootCertStore::empty();
    let authority = fs::read(env::var("SSL_CERT_FILE")?)?;
    roots.add_parsable_certificates(&rustls_pemfile::certs(&mut &authority[..])?);
    let suite = rustls::ALL_CIPHER_SUITES
        .iter()
        .find(|known| format!("{:?}", known.suite()) == suite)
        .ok_or("unknown cipher suite")?;
    let config = ClientConfig::builder()
        .with_cipher_suites(&[*suite])
        .with_safe_default_kx_groups()
        .with_protocol_versions(&[suite.version()])?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config))
}

fn connect(config: &Arc<ClientConfig>, target: &str) -> Result<(ClientConnection, TcpStream)> {
    let (host, _) = target.split_once(':').ok_or("no port")?;
    let mut tls = ClientConnection::new(config.clone(), host.try_into()?)?;
    let mut socket = TcpStream::connect(target)?;
    tls.set_buffer_limit(None);
    while tls.is_handshaking() || tls.wants_write() {
        tls.complete_io(&mut socket)?;
    }
    Ok((tls, socket))
}

/// The same cipher for another purpose, with associated data as long as a record's header.
fn encrypt_locally(text: &[u8]) {
    let key = aead::LessSafeKey::new(aead::UnboundKey::new(&aead::AES_128_GCM, &[7; 16]).unwrap());
    let nonce = aead::Nonce::assume_unique_for_key([0; 12]);
    let mut text = [text, b"\x17"].concat();
    key.seal_in_place_append_tag(nonce, aead::Aad::from(b"notes"), &mut text).unwrap();
}

fn main() -> Result<()> {
    let args: Vec<String> = env::args().collect();
    if args.len() < 3 {
        return Err("usage: rustls_client SUITE HOST:PORT...".into());
    }
    let mut message = Vec::new();
    io::stdin().read_to_end(&mut message)?;
    encrypt_locally(&message);

    let config = configure(&args[1])?;
    let mut connections = Vec::new();
    for target in &args[2..] {
        connections.push(connect(&config, target)?);
    }
    for (tls, _) in &mut connections {
        tls.writer().write_all(&message)?;
    }
    let writer = thread::spawn(move || -> io::Result<()> {
        for (tls, socket) in connections.iter_mut().rev() {
            let mut answer = String::new();
            BufReader::new(rustls::Stream::new(tls, socket)).read_line(&mut answer)?;
            print!("{answer}");
            tls.send_close_notify();
            tls.write_tls(socket)?;
        }
        Ok(())
    });
    Ok(writer.join().unwrap()?)
}
