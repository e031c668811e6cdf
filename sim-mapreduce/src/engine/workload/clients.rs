//! Clients think, submit, and wait for their job. Either a level counts them, or each stays for a session.

use sim_core::{Calendar, Distribution, Level, LevelCursor, Seed, Stream};

use crate::engine::kernel::{Clock, Draw, LevelStream, Owner};
use crate::model::Arrivals;
use crate::plan::whole_count;

#[derive(Clone)]
pub(crate) struct Clients {
    count: LevelCursor<u32>,
    think: Distribution,
    retry: Distribution,
    /// The parents of each client's own streams, and of its jobs' streams.
    seeds: [Seed; 2],
    clients: Vec<Client>,
    /// Without sessions, the clients below this number are present.
    present: u32,
    sessions: Option<Sessions>,
    /// When each pausing client submits.
    pauses: Calendar,
    /// Those that are about to submit in this instant, highest number first.
    due: Vec<usize>,
}

#[derive(Clone)]
struct Sessions {
    jobs: Distribution,
    started: u64,
    /// Places in `clients` whose session has ended.
    vacant: Vec<usize>,
}

#[derive(Clone)]
struct Client {
    think: Stream,
    retry: Stream,
    jobs: Seed,
    submissions: u64,
    has_job: bool,
    /// When its latest pause began, and whether that was after a rejection.
    pause: (f64, bool),
    /// When it first submitted the job that it has, or that it is to try again.
    asked: f64,
    /// Jobs still to complete in its session.
    jobs_left: u32,
}

impl Client {
    fn new(parents: [Seed; 2], number: u64) -> Self {
        let [own, jobs] = parents.map(|parent| parent.child(number));
        let (think, retry) = (Draw::Think.stream(own), Draw::Retry.stream(own));
        Self { think, retry, jobs, submissions: 0, has_job: false, pause: (0.0, false), asked: 0.0, jobs_left: 0 }
    }
}

impl Clients {
    /// None if the arrivals have no clients.
    pub(crate) fn of(arrivals: &Arrivals, replication: Seed) -> Option<Self> {
        let (count, sessions, think, retry) = match arrivals {
            Arrivals::Clients { count, think, retry } => (count, None, think, retry),
            Arrivals::Sessions { jobs, think, retry, .. } => {
                (&Level::fixed(0), Some(Sessions { jobs: jobs.clone(), started: 0, vacant: Vec::new() }), think, retry)
            }
            _ => return None,
        };
        let mut clients = Self {
            count: LevelStream::Load.cursor(count, replication),
            sessions,
            think: think.clone(),
            retry: retry.clone(),
            seeds: [Owner::Clients.seed(replication), Owner::Jobs.seed(replication)],
            clients: Vec::new(),
            present: 0,
            pauses: Calendar::new(0),
            due: Vec::new(),
        };
        clients.follow_count(0.0);
        Some(clients)
    }

    pub(crate) fn fork(&mut self, clock: &Clock, fork: Seed) {
        self.count.redraw(clock.now(), LevelStream::Load.seed(fork));
        self.seeds = [Owner::Clients.seed(fork), Owner::Jobs.seed(fork)];
        // Later sessions have numbers from `started` on, and no place has so high a number.
        for (number, client) in self.clients.iter_mut().enumerate() {
            let Client { think, retry, jobs, .. } = Client::new(self.seeds, number as u64);
            (client.think, client.retry, client.jobs) = (think, retry, jobs);
            let (end, (since, was_rejected)) = (self.pauses.time_of(number), client.pause);
            if end.is_finite() {
                let length = if was_rejected { &self.retry } else { &self.think };
                self.pauses.set(number, clock.redrawn(length, since, end, &mut client.think));
            }
        }
    }

    pub(crate) fn present(&self) -> u32 {
        self.present
    }

    /// When the next client submits, or infinity.
    #[inline]
    pub(crate) fn next_time(&self) -> f64 {
        self.pauses.next_time()
    }

    /// Whether nobody is left and nobody will come.
    pub(crate) fn are_gone(&self) -> bool {
        self.present == 0 && self.count.next_time().is_infinite()
    }

    /// When their count next changes, or infinity.
    pub(crate) fn next_step(&self) -> f64 {
        self.count.next_time()
    }

    /// Moves the count to its next value, and returns that.
    pub(crate) fn step(&mut self, now: f64) -> u32 {
        self.count.advance();
        self.follow_count(now);
        self.count.value()
    }

    /// Lets clients come or go to match the count. One who returns before its job ends waits on.
    fn follow_count(&mut self, now: f64) {
        let (before, after) = (self.present, self.count.value());
        self.present = after;
        self.pauses.grow(after as usize);
        self.clients.extend((self.clients.len() as u64..after.into()).map(|number| Client::new(self.seeds, number)));
        (after..before).for_each(|client| self.pauses.clear(client as usize));
        for client in before..after {
            if !self.clients[client as usize].has_job {
                self.on_completion(client, now);
            }
        }
    }

    /// Lets in a client who submits at once. Its streams follow its session's number, not its place.
    pub(crate) fn start_session(&mut self, now: f64) {
        let sessions = self.sessions.as_mut().expect("only sessions arrive");
        let jobs = sessions.jobs.sample(&mut Draw::SessionJobs.stream(self.seeds[0].child(sessions.started)));
        let client = Client { jobs_left: whole_count(jobs), ..Client::new(self.seeds, sessions.started) };
        let place = sessions.vacant.pop().unwrap_or(self.clients.len());
        match self.clients.get_mut(place) {
            Some(vacant) => *vacant = client,
            None => self.clients.push(client),
        }
        sessions.started += 1;
        self.present += 1;
        self.pauses.grow(place + 1);
        self.pauses.set(place, now);
    }

    /// Lines up the clients whose pause ends in this instant, for [`Self::submit`].
    pub(crate) fn gather_due(&mut self, clock: &Clock) {
        while clock.is_due(self.pauses.next_time()) {
            self.due.push(self.pauses.next_source());
            self.pauses.clear(self.pauses.next_source());
        }
        self.due.sort_unstable_by(|a, b| b.cmp(a));
    }

    /// The lowest-numbered of them that has not submitted yet, and its job's seed.
    pub(crate) fn submit(&mut self, now: f64) -> Option<(u32, Seed)> {
        let number = self.due.pop()?;
        let client = &mut self.clients[number];
        if !client.pause.1 {
            client.asked = now;
        }
        (client.has_job, client.submissions) = (true, client.submissions + 1);
        Some((number as u32, client.jobs.child(client.submissions - 1)))
    }

    pub(crate) fn on_rejection(&mut self, number: u32, now: f64) {
        let client = &mut self.clients[number as usize];
        (client.has_job, client.pause) = (false, (now, true));
        self.pauses.set(number as usize, now + self.retry.sample(&mut client.retry));
    }

    /// When a client first submitted the job that it has.
    pub(crate) fn asked(&self, number: u32) -> f64 {
        self.clients[number as usize].asked
    }

    pub(crate) fn on_completion(&mut self, number: u32, now: f64) {
        let client = &mut self.clients[number as usize];
        client.has_job = false;
        if let Some(sessions) = &mut self.sessions {
            client.jobs_left -= 1;
            if client.jobs_left == 0 {
                self.present -= 1;
                return sessions.vacant.push(number as usize);
            }
        }
        if self.sessions.is_some() || number < self.present {
            client.pause = (now, false);
            self.pauses.set(number as usize, now + self.think.sample(&mut client.think));
        }
    }
}
