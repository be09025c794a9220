//! A site for rehearsals to rush, with a thread for each connection.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

/// Gives its URL. `status` gets the number of earlier requests and the path, and may take its time.
pub fn scripted(status: impl Fn(usize, &str) -> u16 + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let shared = Arc::new((status, AtomicUsize::new(0)));
    thread::spawn(move || {
        for stream in listener.incoming().map_while(Result::ok) {
            let shared = shared.clone();
            thread::spawn(move || {
                let (status, requests) = &*shared;
                for line in BufReader::new(&stream).lines().map_while(Result::ok) {
                    let ["GET", path, _] = line.split(' ').collect::<Vec<_>>()[..] else {
                        continue;
                    };
                    let status = status(requests.fetch_add(1, Relaxed), path);
                    let answer = format!(
                        "HTTP/1.1 {status} Scripted\r\nLocation: /login\r\nContent-Length: 0\r\n\r\n"
                    );
                    drop((&stream).write_all(answer.as_bytes()));
                }
            });
        }
    });
    url
}
