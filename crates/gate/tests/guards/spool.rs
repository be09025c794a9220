//! Responses that are read ahead to disk.

use std::io::ErrorKind;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, Response};
use http_body::{Body as _, Frame, SizeHint};
use http_body_util::{BodyExt, StreamBody};
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rushline_gate::{Body, BoxError, Bulkhead, Spool};
use tempfile::TempDir;
use tokio::task::JoinSet;
use tower::{Layer, ServiceExt};

use crate::site::{anonymous, ms, pass};

const MIB: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum End {
    #[default]
    Plain,
    Trailers,
    Error,
    Panic,
    Silence,
}

/// What a service sends.
#[derive(Clone, Default)]
struct Download {
    data: Bytes,
    /// Each frame's size and the pause before it, over and over.
    frames: Vec<(usize, u64)>,
    has_length: bool,
    is_live: bool,
    end: End,
    sent: Arc<AtomicUsize>,
}

impl Download {
    /// No part of it equals a part of one with another `id`, or another part of itself.
    fn new(id: u64, size: usize) -> Self {
        let mut data = vec![0; size];
        blake3::Hasher::new().update(&id.to_be_bytes()).finalize_xof().fill(&mut data);
        Self { data: data.into(), frames: vec![(100_000, 0)], has_length: true, ..Self::default() }
    }

    fn ending(self, end: End) -> Self {
        Self { end, has_length: false, ..self }
    }

    fn body(self) -> Body {
        let Self { mut data, frames, has_length, end, sent, .. } = self;
        let left = has_length.then_some(data.len() as u64);
        let pieces = frames.into_iter().cycle().map_while(move |(size, pause)| {
            (!data.is_empty()).then(|| (data.split_to(size.min(data.len())), pause))
        });
        let frames = stream::iter(pieces).then(move |(piece, pause)| {
            sent.fetch_add(piece.len(), SeqCst);
            async move {
                if pause > 0 {
                    pass(pause).await;
                }
                Ok(Frame::data(piece))
            }
        });
        let end = stream::iter([end]).filter_map(async |end| match end {
            End::Plain => None,
            End::Trailers => Some(Ok(Frame::trailers(HeaderMap::new()))),
            End::Error => Some(Err(BoxError::from("broke off"))),
            End::Panic => panic!("as asked"),
            End::Silence => std::future::pending().await,
        });
        Body::new(WithLength { body: Body::new(StreamBody::new(frames.chain(end))), left })
    }

    async fn through(&self, bulkhead: &Bulkhead) -> Reader {
        let download = self.clone();
        let service = bulkhead.layer(tower::service_fn(move |_| {
            let buffering = if download.is_live { "no" } else { "yes" };
            let response = Response::builder().header("x-accel-buffering", buffering);
            std::future::ready(response.body(download.clone().body()))
        }));
        let body = service.oneshot(anonymous("/")).await.unwrap().into_body();
        Reader { body, expected: self.data.clone(), has_length: self.has_length }
    }
}

struct WithLength {
    body: Body,
    left: Option<u64>,
}

impl http_body::Body for WithLength {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        Pin::new(&mut self.body).poll_frame(cx).map_ok(|frame| {
            self.left = self.left.map(|left| left - frame.data_ref().map_or(0, Bytes::len) as u64);
            frame
        })
    }

    fn size_hint(&self) -> SizeHint {
        self.left.map(SizeHint::with_exact).unwrap_or_default()
    }
}

/// A client, which checks each byte that it takes.
struct Reader {
    body: Body,
    expected: Bytes,
    has_length: bool,
}

impl Reader {
    /// Takes a frame, and tells if it is the end.
    async fn step(&mut self) -> Option<End> {
        if self.has_length {
            assert_eq!(self.body.size_hint().exact(), Some(self.expected.len() as u64));
        }
        match self.body.frame().await.map(|frame| frame.map(Frame::into_data)) {
            Some(Ok(Ok(data))) => {
                assert!(data == self.expected.split_to(data.len()), "other bytes")
            }
            Some(Ok(Err(_))) => return Some(End::Trailers),
            Some(Err(_)) => return Some(End::Error),
            None => return Some(End::Plain),
        }
        None
    }

    async fn take(&mut self, bytes: usize, pause: u64) {
        let until = self.expected.len() - bytes;
        while self.expected.len() > until {
            assert_eq!(self.step().await, None);
            pass(pause).await;
        }
    }

    /// How it ends, and how many bytes are missing.
    async fn rest(mut self) -> (End, usize) {
        loop {
            if let Some(end) = self.step().await {
                return (end, self.expected.len());
            }
        }
    }
}

struct Rig {
    bulkhead: Bulkhead,
    spool: Spool,
    directory: TempDir,
}

impl Rig {
    fn new(limit_mib: u64, per_response_mib: u64) -> Self {
        let directory = TempDir::new().unwrap();
        let spool = Spool::in_directory(directory.path()).on_error(|error| panic!("{error}"));
        let spool = spool.limit(limit_mib << 20).per_response(per_response_mib << 20);
        Self { bulkhead: Bulkhead::new(100).spool(spool.clone()), spool, directory }
    }

    /// Starts a download, and reads none of it for a second.
    async fn lag(&self, download: &Download) -> Reader {
        let reader = download.through(&self.bulkhead).await;
        pass(1_000).await;
        reader
    }

    /// The slots that are held, and the MiB of the spool that are used: 0 only if none are.
    fn held(&self) -> (u64, u64) {
        let used = self.spool.used();
        (self.bulkhead.stats().running, ((used + (1 << 19)) >> 20).max(used.min(1)))
    }

    /// The spool's open files.
    #[cfg(target_os = "linux")]
    fn files(&self) -> Vec<std::path::PathBuf> {
        let all = std::fs::read_dir("/proc/self/fd").unwrap().flatten().map(|entry| entry.path());
        all.filter(|open| open.read_link().is_ok_and(|to| to.starts_with(&self.directory)))
            .collect()
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_download_holds_no_slot_and_gives_back_the_disk_as_it_is_read() {
    let rig = Rig::new(100, 100);
    let mut reader = rig.lag(&Download::new(1, 9 * MIB)).await;
    assert_eq!(rig.held(), (0, 8));
    reader.take(5 * MIB, 30_000).await;
    assert_eq!(rig.held(), (0, 4));
    assert_eq!(reader.rest().await, (End::Plain, 0));
    assert_eq!(rig.held(), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_client_that_is_fast_or_only_briefly_behind_never_needs_the_disk() {
    let rig = Rig::new(100, 100);
    let mut reader = Download::new(1, 90 * MIB).through(&rig.bulkhead).await;
    for _ in 0..3 {
        pass(200).await;
        for _ in 0..250 {
            assert_eq!(rig.held(), (1, 0));
            reader.take(1, 1).await;
        }
    }
    // A steady 10 MB/s never keeps the service waiting for long at a time.
    reader.take(4 * MIB, 10).await;
    assert_eq!(rig.held().0, 0);
    assert_eq!(reader.rest().await, (End::Plain, 0));
}

#[tokio::test(start_paused = true)]
async fn trailers_and_errors_come_after_all_that_was_stored() {
    for end in [End::Plain, End::Trailers, End::Error] {
        let rig = Rig::new(100, 100);
        let reader = rig.lag(&Download::new(1, 4 * MIB).ending(end)).await;
        assert_eq!(rig.held().0, 0);
        assert_eq!(rig.bulkhead.stats().errors, u64::from(end == End::Error));
        assert_eq!(reader.rest().await, (end, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_that_panics_frees_the_slot_and_the_disk_and_does_not_look_whole() {
    let rig = Rig::new(100, 100);
    let reader = rig.lag(&Download::new(1, 4 * MIB).ending(End::Panic)).await;
    assert_eq!(rig.held(), (0, 0));
    assert_eq!(reader.rest().await.0, End::Error);
}

#[tokio::test(start_paused = true)]
async fn a_silent_service_keeps_back_no_byte_and_is_timed_while_the_client_reads() {
    let mut rig = Rig::new(100, 100);
    let download = Download::new(1, 4 * MIB + 5).ending(End::Silence);
    let mut reader = rig.lag(&download).await;
    reader.take(4 * MIB + 5, 10).await;
    assert_eq!(rig.held(), (1, 0));

    rig.bulkhead = Bulkhead::new(1).spool(rig.spool.clone()).timeout(ms(5_000)).cancel_at_timeout();
    let mut reader = download.through(&rig.bulkhead).await;
    reader.take(2 * MIB, 700).await;
    assert_eq!(rig.bulkhead.stats().running, 0);
    assert_eq!(reader.rest().await, (End::Error, 0));
}

#[tokio::test(start_paused = true)]
async fn a_client_that_leaves_frees_the_disk_at_once_and_the_slot_when_the_service_is_done() {
    let rig = Rig::new(100, 100);
    let finished = rig.lag(&Download::new(1, 4 * MIB)).await;
    let arriving = Download { frames: vec![(100_000, 100)], ..Download::new(2, 4_000_000) };
    let arriving = rig.lag(&arriving).await;
    pass(2_500).await;
    assert_eq!(rig.held(), (1, 6));
    drop((finished, arriving));
    pass(1).await;
    assert_eq!((rig.held(), rig.bulkhead.stats().abandoned), ((1, 0), 1));
    pass(1_000).await;
    assert_eq!(rig.held(), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_client_that_stalls_is_cut_off_whatever_the_service_is_doing() {
    // It has finished, is silent, or waits for room.
    for (size, end, slots) in [(4, End::Plain, 0), (4, End::Silence, 1), (9, End::Plain, 1)] {
        let rig = Rig::new(100, 5);
        let reader = rig.lag(&Download::new(1, size * MIB).ending(end)).await;
        pass(58_000).await;
        assert!(matches!(rig.held(), (running, 3..) if running == slots));
        pass(3_000).await;
        assert_eq!(rig.held(), (0, 0));
        assert_eq!(reader.rest().await.0, End::Error);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_is_read_ahead_only_so_far_and_then_gives_back_the_disk() {
    let rig = Rig::new(100, 4);
    let stream = Download::new(1, 20 * MIB).ending(End::Plain);
    let mut reader = rig.lag(&stream).await;
    assert_eq!((rig.held(), stream.sent.load(SeqCst) / MIB), ((1, 4), 5));
    reader.take(10 * MIB, 500).await;
    assert_eq!((rig.held(), stream.sent.load(SeqCst) / MIB), ((1, 0), 11));
    assert_eq!(reader.rest().await, (End::Plain, 0));
}

#[tokio::test(start_paused = true)]
async fn a_long_file_is_stored_once_the_rest_of_it_fits() {
    let rig = Rig::new(100, 4);
    let mut reader = rig.lag(&Download::new(1, 10 * MIB)).await;
    reader.take(4 * MIB, 500).await;
    assert_eq!(rig.held(), (1, 0));
    reader.take(MIB, 500).await;
    assert_eq!(rig.held(), (0, 4));
    assert_eq!(reader.rest().await, (End::Plain, 0));
}

#[tokio::test(start_paused = true)]
async fn streams_leave_half_to_files_which_take_turns_for_the_rest() {
    let rig = Rig::new(8, 100);
    let stream = rig.lag(&Download::new(1, 20 * MIB).ending(End::Plain)).await;
    assert_eq!(rig.held(), (1, 4));
    let first = rig.lag(&Download::new(2, 4 * MIB)).await;
    let second = rig.lag(&Download::new(3, 4 * MIB)).await;
    assert_eq!(rig.held(), (2, 7));
    drop(first);
    pass(1_100).await;
    assert_eq!(rig.held(), (1, 7));
    assert_eq!((stream.rest().await, second.rest().await), ((End::Plain, 0), (End::Plain, 0)));
}

#[tokio::test(start_paused = true)]
async fn a_live_response_is_not_stored() {
    let rig = Rig::new(100, 100);
    let reader = rig.lag(&Download { is_live: true, ..Download::new(1, 4 * MIB) }).await;
    assert_eq!(rig.held(), (1, 0));
    assert_eq!(reader.rest().await, (End::Plain, 0));
}

#[tokio::test(start_paused = true)]
async fn with_no_file_nothing_is_lost_and_the_disk_is_tried_again() {
    let (rig, errors) = (Rig::new(100, 100), Arc::new(Mutex::new(Vec::new())));
    let seen = Arc::clone(&errors);
    let _ = rig.spool.clone().on_error(move |error| seen.lock().push(error.kind()));
    std::fs::remove_dir(&rig.directory).unwrap();
    let mut reader = rig.lag(&Download::new(1, 9 * MIB)).await;
    reader.take(4 * MIB, 500).await;
    assert_eq!((rig.held().0, errors.lock()[0]), (1, ErrorKind::NotFound));
    std::fs::create_dir(&rig.directory).unwrap();
    pass(1_100).await;
    assert_eq!(rig.held().0, 0);
    assert_eq!(reader.rest().await, (End::Plain, 0));
}

#[cfg(target_os = "linux")]
#[tokio::test(start_paused = true)]
async fn all_share_one_private_unlinked_file_that_shrinks_and_closes() {
    use std::os::unix::fs::MetadataExt;

    let (rig, mut readers) = (Rig::new(100, 100), Vec::new());
    for id in 0..10 {
        readers.push(rig.lag(&Download::new(id, 3 * MIB)).await);
    }
    let [file] = rig.files().try_into().unwrap();
    let on_disk = || file.metadata().unwrap().blocks() * 512;
    let (about, before) = (file.metadata().unwrap(), on_disk());
    assert_eq!((about.nlink(), about.mode() & 0o777), (0, 0o600));
    readers.drain(..9);
    pass(1).await;
    assert!(on_disk() < before / 5, "{} of {before} bytes", on_disk());
    assert_eq!(readers.remove(0).rest().await, (End::Plain, 0));
    assert!(rig.files().is_empty());
}

#[cfg(target_os = "linux")]
#[tokio::test(start_paused = true)]
async fn a_file_that_cannot_be_read_back_ends_the_download_with_an_error() {
    let rig = Rig::new(100, 100);
    let _ = rig.spool.clone().on_error(|error| assert_eq!(error.kind(), ErrorKind::UnexpectedEof));
    let reader = rig.lag(&Download::new(1, 4 * MIB)).await;
    std::fs::File::create(&rig.files()[0]).unwrap();
    assert_eq!(reader.rest().await.0, End::Error);
    pass(1).await;
    assert_eq!(rig.held(), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn each_client_gets_its_own_bytes_whole_and_in_order_at_any_pace() {
    let mut seeds_that_stored = 0;
    for seed in 0..30 {
        let mut dice = StdRng::seed_from_u64(seed);
        let limit = dice.random_range(1..6);
        let (rig, mut clients) = (Rig::new(limit, dice.random_range(1..4)), JoinSet::new());
        for id in 0..5 {
            let mut frames = vec![(dice.random_range(20_000..300_000), dice.random_range(0..30))];
            frames.extend((0..dice.random_range(0..5)).map(|_| {
                let size = [0, 1, 999, 128 << 10, 1_500_000][dice.random_range(0..5)];
                (size, [0, 0, 0, 700][dice.random_range(0..4)])
            }));
            let end = [End::Plain, End::Plain, End::Trailers, End::Error][dice.random_range(0..4)];
            let download = Download::new(id, dice.random_range(2 * MIB..5 * MIB));
            let has_length = end == End::Plain && dice.random();
            let download = Download { frames, end, has_length, ..download };
            let (bulkhead, mut dice) = (rig.bulkhead.clone(), StdRng::from_rng(&mut dice));
            clients.spawn(async move {
                let mut reader = download.through(&bulkhead).await;
                let slowest = dice.random_range(1..2_000);
                while dice.random_ratio(199, 200) {
                    if let Some(seen) = reader.step().await {
                        return assert_eq!((seen, reader.expected.len()), (end, 0));
                    }
                    pass(dice.random_range(0..slowest) * dice.random_range(0..2)).await;
                }
            });
        }
        let mut most = 0;
        while !clients.is_empty() {
            clients.try_join_next().transpose().unwrap_or_else(|_| panic!("seed {seed}"));
            most = most.max(rig.spool.used());
            pass(100).await;
        }
        pass(31_000).await;
        assert_eq!(rig.held(), (0, 0), "seed {seed}");
        assert!(most <= limit << 20, "seed {seed}");
        seeds_that_stored += u32::from(most > 256 << 10);
    }
    assert!(seeds_that_stored > 20, "{seeds_that_stored}");
}
