//! Slow work on threads of its own. A job takes one command, cancel, and sends events; the window
//! and the command line's progress bar read the same ones.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};

use std::thread::JoinHandle;

use crate::error::{Error, Result};

/// candle walks and drops its gradient graph recursively.
const STACK_BYTES: usize = 256 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Progress(Progress),
    /// Something that the user should know, which did not stop the job.
    Notice(String),
    /// A line for the record of a long job.
    Milestone(String),
    /// The name of the device that does the work from now on.
    Device(String),
    /// The texts being written, as far as they have got.
    Drafts(Vec<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    pub stage: String,
    pub done: u64,
    pub total: u64,
    /// Whether `done` and `total` count bytes, and so are worth showing as numbers.
    pub in_bytes: bool,
}

/// A job's side of the conversation.
#[derive(Clone)]
pub struct Reporter {
    cancelled: Arc<AtomicBool>,
    sink: Arc<dyn Fn(Event) + Send + Sync>,
}

impl Reporter {
    pub fn send(&self, event: Event) {
        (self.sink)(event);
    }

    /// Fails once the job has been cancelled.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Reports progress. Every report is also a place where the job can be cancelled.
    pub fn step(&self, stage: &str, done: usize, total: usize) -> Result<()> {
        self.progress(stage, done as u64, total as u64, false)
    }

    /// A function that reports one more of `total` steps each time that it is called.
    pub fn counter(&self, stage: &'static str, total: usize) -> impl FnMut() -> Result<()> {
        let mut steps = 0..;
        move || self.step(stage, steps.next().unwrap_or(total), total)
    }

    pub fn bytes(&self, stage: &str, done: u64, total: u64) -> Result<()> {
        self.progress(stage, done, total, true)
    }

    fn progress(&self, stage: &str, done: u64, total: u64, in_bytes: bool) -> Result<()> {
        self.send(Event::Progress(Progress { stage: stage.to_owned(), done, total, in_bytes }));
        self.check()
    }

    /// This reporter, with one more listener who cancels the job by returning false.
    pub fn overheard(&self, listener: impl Fn(&Event) -> bool + Send + Sync + 'static) -> Self {
        let own = self.clone();
        let sink = move |event| {
            own.cancelled.fetch_or(!listener(&event), Ordering::Relaxed);
            own.send(event);
        };
        Self { cancelled: Arc::clone(&self.cancelled), sink: Arc::new(sink) }
    }

    /// This reporter, but that its events are changed or dropped by `edit`. It is cancelled with this one.
    pub fn edited(&self, edit: impl Fn(Event) -> Option<Event> + Send + Sync + 'static) -> Self {
        let own = self.clone();
        let sink = move |event| edit(event).into_iter().for_each(|event| own.send(event));
        Self { cancelled: Arc::clone(&self.cancelled), sink: Arc::new(sink) }
    }

    /// For the parts of a job that reports its own progress.
    pub fn hushed(&self) -> Self {
        self.edited(|event| (!matches!(event, Event::Progress(_))).then_some(event))
    }

    pub fn hushed_but_for_downloads(&self) -> Self {
        self.edited(|event| Some(event).filter(|event| !matches!(event, Event::Progress(it) if !it.in_bytes)))
    }

    pub fn silent() -> Self {
        Self { cancelled: Arc::default(), sink: Arc::new(drop) }
    }

    #[cfg(test)]
    pub fn listening(listener: impl Fn(Event) -> bool + Send + Sync + 'static) -> Self {
        Self::silent().overheard(move |event| listener(event.clone()))
    }
}

enum Message<T> {
    Event(Event),
    Done(Result<T>),
}

/// The asker's side of the conversation. Dropping it cancels the job.
pub struct Job<T> {
    cancelled: Arc<AtomicBool>,
    messages: Receiver<Message<T>>,
}

impl<T> Job<T> {
    /// Hands over the events so far, and the result if there is one. Never blocks.
    pub fn poll(&self, mut on_event: impl FnMut(Event)) -> Option<Result<T>> {
        loop {
            match self.messages.try_recv() {
                Ok(Message::Event(event)) => on_event(event),
                Ok(Message::Done(result)) => return Some(result),
                Err(TryRecvError::Empty) => return None,
                Err(TryRecvError::Disconnected) => return Some(Err(worker_gone())),
            }
        }
    }

    pub fn wait(self, mut on_event: impl FnMut(Event)) -> Result<T> {
        for message in &self.messages {
            match message {
                Message::Event(event) => on_event(event),
                Message::Done(result) => return result,
            }
        }
        Err(worker_gone())
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }
}

fn worker_gone() -> Error {
    Error::Panic("a background thread stopped".to_owned())
}

/// Called after each message, so that a sleeping window wakes to read it.
pub type Wake = Arc<dyn Fn() + Send + Sync>;

type Task<S> = Box<dyn FnOnce(&mut S) + Send>;

/// A thread that owns some state and runs jobs on it, in the order given.
pub struct Worker<S> {
    /// Dropped before `tasks`, whose end is the thread's. glibc can crash when it detaches a thread that is ending.
    thread: Option<JoinHandle<()>>,
    tasks: Sender<Task<S>>,
    wake: Wake,
}

impl<S: Send + 'static> Worker<S> {
    pub fn spawn(name: &str, mut state: S, wake: Wake) -> Self {
        let (tasks, queue) = mpsc::channel::<Task<S>>();
        // If the thread cannot start, the queue is dropped and each job reports that.
        let thread = std::thread::Builder::new()
            .name(name.to_owned())
            .stack_size(STACK_BYTES)
            .spawn(move || queue.into_iter().for_each(|task| task(&mut state)));
        Self { tasks, thread: thread.ok(), wake }
    }

    /// Waits until the queued jobs have ended and the state has been dropped. A thread that is still
    /// inside a GPU driver when the process exits can crash it.
    pub fn stop(&mut self) {
        self.tasks = mpsc::channel().0;
        let _ = self.thread.take().map(JoinHandle::join);
    }

    /// Queues `work`. It always starts; it stops early only where it asks its reporter.
    pub fn submit<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut S, &Reporter) -> Result<T> + Send + 'static,
    ) -> Job<T> {
        let (sender, messages) = mpsc::channel();
        let wake = Arc::clone(&self.wake);
        let post = Arc::new(move |message| {
            // Nobody listens to a cancelled job.
            if sender.send(message).is_ok() {
                wake();
            }
        });
        let post_event = Arc::clone(&post);
        let cancelled = Arc::new(AtomicBool::new(false));
        let reporter = Reporter {
            cancelled: Arc::clone(&cancelled),
            sink: Arc::new(move |event| post_event(Message::Event(event))),
        };
        let _ = self.tasks.send(Box::new(move |state| {
            #[cfg(test)]
            tests::lag();
            let result = catch_panic(|| work(state, &reporter)).map_err(Error::Panic).flatten();
            post(Message::Done(result));
        }));
        Job { cancelled, messages }
    }
}

/// Gives the calling thread a rayon pool of its own, of which it is a member. From outside a pool,
/// every parallel loop puts the caller to sleep and wakes it again, and a token takes hundreds.
pub fn lead_a_thread_pool() {
    thread_local! {
        static POOL: Option<rayon::ThreadPool> = rayon::ThreadPoolBuilder::new().use_current_thread().build().ok();
    }
    POOL.with(|_| {});
}

/// Turns a panic in `work` into its message.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let message =
            payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref::<&str>().copied());
        message.unwrap_or("no details").to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stands in for a busy machine, which finds the tests and the code that count on one job ending before another.
    /// Half of the threads keep their speed, and each other one waits its own part of the time before every job.
    pub fn lag() {
        thread_local! {
            static PART: f64 = rand::random_range(-1.0..1.0_f64).max(0.0);
        }
        if let Some(most) = crate::files::variable("PUNCHLINE_TEST_LAG_MS") {
            std::thread::sleep(std::time::Duration::from_millis(most.parse().unwrap()).mul_f64(PART.with(|it| *it)));
        }
    }

    fn counter() -> Worker<u32> {
        Worker::spawn("test", 0, Arc::new(|| {}))
    }

    #[test]
    fn events_come_before_the_result() {
        let mut events = Vec::new();
        let job = counter().submit(|_, reporter| {
            reporter.send(Event::Notice("hello".into()));
            Ok(7)
        });
        assert_eq!(job.wait(|event| events.push(event)).unwrap(), 7);
        assert_eq!(events, [Event::Notice("hello".into())]);
    }

    #[test]
    fn a_panic_becomes_an_error_and_the_worker_goes_on() {
        let worker = counter();
        let failed = worker.submit::<()>(|_, _| panic!("out of jokes")).wait(|_| {});
        assert!(failed.unwrap_err().to_string().contains("out of jokes"));
        assert_eq!(worker.submit(|count, _| Ok(*count + 1)).wait(|_| {}).unwrap(), 1);
    }

    #[test]
    fn a_dropped_worker_drops_its_state_on_its_own_thread() {
        struct Witness(Sender<Option<String>>);
        impl Drop for Witness {
            fn drop(&mut self) {
                self.0.send(std::thread::current().name().map(String::from)).unwrap();
            }
        }
        let (sender, names) = mpsc::channel();
        drop(Worker::spawn("owner", Witness(sender), Arc::new(|| {})));
        assert_eq!(names.recv().unwrap().as_deref(), Some("owner"));
    }

    #[test]
    fn dropping_a_job_stops_it_at_its_next_report() {
        let worker = counter();
        drop(worker.submit::<()>(|count, reporter| {
            *count += 1;
            loop {
                reporter.step("Spinning", 0, 1)?;
            }
        }));
        assert_eq!(worker.submit(|count, _| Ok(*count)).wait(|_| {}).unwrap(), 1);
    }
}
