//! Closed arrivals: each client thinks, submits, and waits for its job.

use sim_core::{Calendar, Distribution, Level, LevelCursor, Seed, Stream};

use super::streams::{Draw, Owner};

pub(super) struct Clients {
    pub(super) count: LevelCursor<u32>,
    think: Distribution,
    retry: Distribution,
    /// The parents of each client's own streams, and of its jobs' streams.
    seeds: [Seed; 2],
    clients: Vec<Client>,
    /// Clients below this number are present.
    present: u32,
    /// When each pausing client submits.
    pauses: Calendar,
    /// Empty between instants; kept for its allocation.
    due: Vec<usize>,
}

struct Client {
    think: Stream,
    retry: Stream,
    jobs: Seed,
    submissions: u64,
    has_job: bool,
}

impl Clients {
    pub(super) fn new(count: &Level<u32>, think: &Distribution, retry: &Distribution, replication: Seed) -> Self {
        let mut clients = Self {
            count: count.cursor(),
            think: think.clone(),
            retry: retry.clone(),
            seeds: [Owner::Clients.seed(replication), Owner::Jobs.seed(replication)],
            clients: Vec::new(),
            present: 0,
            pauses: Calendar::new(0),
            due: Vec::new(),
        };
        clients.follow_count(0.0);
        clients
    }

    pub(super) fn present(&self) -> u32 {
        self.present
    }

    /// When the next client submits, or infinity.
    #[inline]
    pub(super) fn next_time(&self) -> f64 {
        self.pauses.next_time()
    }

    /// Whether nobody is left and nobody will come.
    pub(super) fn are_gone(&self) -> bool {
        self.present == 0 && self.count.next_time().is_infinite()
    }

    /// Lets clients come or go to match the count. One who returns before its job ends waits on.
    pub(super) fn follow_count(&mut self, now: f64) {
        let (before, after) = (self.present, self.count.value());
        self.present = after;
        self.pauses.grow(after as usize);
        self.clients.extend((self.clients.len() as u64..after.into()).map(|number| {
            let [own, jobs] = self.seeds.map(|parent| parent.child(number));
            Client {
                think: Draw::Think.stream(own),
                retry: Draw::Retry.stream(own),
                jobs,
                submissions: 0,
                has_job: false,
            }
        }));
        (after..before).for_each(|client| self.pauses.clear(client as usize));
        for client in before..after {
            if !self.clients[client as usize].has_job {
                self.on_completion(client, now);
            }
        }
    }

    /// Offers a job from each client whose pause ends in this instant, lowest number first.
    /// `submit` gets the client and the job's seed, and says whether the job was admitted.
    pub(super) fn submit_due(&mut self, now: f64, instant_end: f64, mut submit: impl FnMut(u32, Seed) -> bool) {
        while self.pauses.next_time() <= instant_end {
            self.due.push(self.pauses.next_source());
            self.pauses.clear(self.pauses.next_source());
        }
        self.due.sort_unstable();
        for number in self.due.drain(..) {
            let client = &mut self.clients[number];
            client.has_job = submit(number as u32, client.jobs.child(client.submissions));
            client.submissions += 1;
            if !client.has_job {
                self.pauses.set(number, now + self.retry.sample(&mut client.retry));
            }
        }
    }

    pub(super) fn on_completion(&mut self, number: u32, now: f64) {
        let client = &mut self.clients[number as usize];
        client.has_job = false;
        if number < self.present {
            self.pauses.set(number as usize, now + self.think.sample(&mut client.think));
        }
    }
}
