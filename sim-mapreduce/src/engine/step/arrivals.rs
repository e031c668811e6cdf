//! Jobs are submitted, meet the proxy, give up, and come again.

use sim_core::Seed;

use super::watchdog::STALL_EVENTS;
use super::{Engine, HaltCause};
use crate::engine::ids::{JobId, NO_CLIENT};
use crate::engine::kernel::{Timer, earlier};
use crate::engine::observers::{Cause, Detail, EventKind};
use crate::engine::profile::{Features as F, Profile};
use crate::engine::workload::Request;
use crate::model::{PatientUntil, limits};

impl Engine {
    /// When the workload next submits a job, or infinity.
    #[inline(always)]
    pub(super) fn next_arrival(&self, p: impl Profile) -> f64 {
        let clients = self.clients.as_ref().filter(|_| p.has(F::CLIENTS));
        clients.map_or(self.arrivals.next_time(), |clients| earlier(clients.next_time(), self.arrivals.next_time()))
    }

    pub(super) fn next_class_arrival(&self) -> f64 {
        self.class_arrivals.as_ref().map_or(f64::INFINITY, |arrivals| arrivals.next_time())
    }

    /// Whether no job will ever be submitted again.
    pub(super) fn arrivals_are_over(&self) -> bool {
        self.arrivals.next_time().min(self.next_class_arrival()).is_infinite()
            && !self.retries.are_pending()
            && self.clients.as_ref().is_none_or(|clients| clients.are_gone())
    }

    pub(crate) fn set_max_jobs(&mut self, max_jobs: Option<u32>) {
        self.proxy.set_max_jobs(max_jobs);
    }

    /// Sets the limit as the scenario or its controller orders.
    pub(crate) fn order_limit(&mut self, max_jobs: Option<u32>) {
        self.set_max_jobs(max_jobs);
        self.explain(|_| Cause::Limit { max_jobs });
    }

    /// Submits jobs beside those of Poisson or renewal arrivals, between two instants.
    pub(crate) fn submit_jobs(&mut self, count: u32) {
        self.intervene(|engine| {
            for _ in 0..count {
                let seed = engine.arrivals.add();
                engine.offer_rare(seed, engine.source.class(engine.features, engine.meter.jobs().arrived, seed), 0);
            }
        });
    }

    /// Submits the workload's jobs that are due in this instant.
    #[inline(always)]
    pub(super) fn take_arrivals(&mut self, p: impl Profile) {
        if p.has(F::CLIENTS) {
            self.gather_clients();
        }
        let first = self.meter.jobs().arrived;
        loop {
            let place = p.has(F::WAITS).then(|| self.arrivals.next_place()).flatten();
            let number = place.unwrap_or(self.meter.jobs().arrived);
            let (client, seed) = match self.clients.as_mut().filter(|_| p.has(F::CLIENTS)) {
                Some(clients) => match clients.submit(self.clock.now()) {
                    Some(submission) => submission,
                    None => break,
                },
                None => (NO_CLIENT, self.arrivals.take()),
            };
            let job = self.offer(p, number, seed, self.source.class(p, number, seed), client);
            if let Some(clients) = self.clients.as_mut().filter(|_| p.has(F::CLIENTS)) {
                job.is_none().then(|| clients.on_rejection(client, self.clock.now()));
            } else if !self.clock.is_due(self.arrivals.next_time()) || self.stopping.is_stopped() {
                break;
            } else if self.meter.jobs().arrived - first > STALL_EVENTS {
                // Gaps are too short for the clock, which is for the watchdog to find.
                return self.stopping.spend(STALL_EVENTS);
            }
        }
        self.end_if_drained(p);
    }

    /// Starts the sessions that are due, and lines up the clients who submit in this instant.
    #[inline(never)]
    fn gather_clients(&mut self) {
        let Some(clients) = &mut self.clients else { return };
        while self.clock.is_due(self.arrivals.next_time()) {
            clients.start_session(self.clock.now());
            self.arrivals.take();
            if clients.present() > limits::CLIENTS {
                return self.halt(HaltCause::Crowd);
            }
        }
        clients.gather_due(&self.clock);
    }

    /// Submits the jobs that classes have of their own in this instant.
    pub(super) fn take_class_arrivals(&mut self) {
        for _ in 0..STALL_EVENTS {
            let arrivals = self.class_arrivals.as_mut().filter(|_| !self.stopping.is_stopped());
            let Some((class, seed)) = arrivals.and_then(|arrivals| arrivals.take_due(&self.clock)) else { break };
            self.offer_rare(seed, class, NO_CLIENT);
        }
        self.class_arrivals.iter().for_each(|arrivals| arrivals.schedule(&mut self.clock));
    }

    /// Offers a job to the proxy, and returns where it is stored if it was admitted.
    #[inline(always)]
    fn offer(&mut self, p: impl Profile, job: u64, seed: Seed, class: u32, client: u32) -> Option<JobId> {
        let (now, is_admitted) = (self.clock.now(), self.proxy.admits(self.jobs.count()));
        self.meter.count_arrival(p, now, class, is_admitted);
        if let Some(controls) = self.controls.as_mut().filter(|_| p.has(F::CONTROLS)) {
            controls.note_arrival(now, || self.arrivals.last_draw(now));
        }
        if !is_admitted {
            self.note(p, Detail::Jobs, |_| EventKind::Rejected { job, class });
            if p.has(F::WAITS) {
                self.arrivals.release(now, job);
            }
            return None;
        }
        self.note(p, Detail::Jobs, |_| EventKind::Admitted { job, class });
        Some(self.admit(p, self.source.origin(p, job, seed, class), client))
    }

    #[inline(never)]
    fn offer_rare(&mut self, seed: Seed, class: u32, client: u32) -> Option<JobId> {
        self.offer(self.features, self.meter.jobs().arrived, seed, class, client)
    }

    /// Starts the patience of a job that was just admitted, if it has a limit.
    #[inline(never)]
    pub(super) fn start_patience(&mut self, id: JobId) {
        if let Some(time) = self.source.patient_time(&self.jobs[id].origin) {
            self.clock.after(time, Timer::GiveUp(self.jobs.key(id)));
            self.retries.expose(id, self.clock.now());
        }
    }

    /// A job has got what it may have been waiting for.
    #[inline(never)]
    pub(super) fn satisfy(&mut self, id: JobId, by: PatientUntil) {
        let patience = self.source.patience(self.jobs[id].origin.class);
        if let Some(patience) = patience.filter(|patience| by == PatientUntil::Finish || patience.until == by) {
            self.clock.cancel(Timer::GiveUp(self.jobs.key(id)));
            self.retries.end_exposure(id, self.clock.now(), patience, false);
        }
    }

    pub(super) fn give_up(&mut self, id: JobId) {
        let job = &self.jobs[id];
        let request = Request { class: job.origin.class, client: job.client, retries: self.retries.used(id) };
        self.retries.end_exposure(id, self.clock.now(), self.source.patience(request.class).expect("it gave up"), true);
        self.drop_job(id);
        self.try_again(request);
        self.end_if_drained(self.features);
    }

    /// Has a request pause if it has a retry left. Otherwise its client goes on.
    fn try_again(&mut self, request: Request) {
        let patience = self.source.patience(request.class).expect("it gave up");
        if !self.retries.pause(&mut self.clock, request, patience) {
            self.release_client(self.features, request.client);
        }
    }

    #[inline(always)]
    pub(super) fn release_client(&mut self, p: impl Profile, client: u32) {
        if let Some(clients) = self.clients.as_mut().filter(|_| p.has(F::CLIENTS) && client != NO_CLIENT) {
            clients.on_completion(client, self.clock.now());
        }
    }

    pub(super) fn resubmit(&mut self, place: u32) {
        let (request, seed) = self.retries.resume(place);
        match self.offer_rare(seed, request.class, request.client) {
            Some(id) => self.retries.set_used(id, request.retries),
            None => {
                self.try_again(request);
                // With no pause, the next retry is in this same pass.
                self.check_for_stall();
            }
        }
    }
}
