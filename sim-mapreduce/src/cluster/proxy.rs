//! Arrivals meet the admission proxy.

use sim_core::Seed;

use super::instant::Timer;
use super::job::{Job, Phase};
use super::watchdog::STALL_EVENTS;
use super::{Cause, EventKind, HaltCause, Simulation};
use crate::model::limits;

impl Simulation {
    /// When the next job is submitted, or infinity.
    #[inline]
    pub(super) fn next_arrival(&self) -> f64 {
        let open = self.arrivals.next_time();
        self.clients.as_ref().map_or(open, |clients| clients.next_time().min(open))
    }

    /// Whether no job will ever be submitted again.
    pub(super) fn arrivals_are_over(&self) -> bool {
        self.arrivals.next_time().is_infinite() && self.clients.as_ref().is_none_or(|clients| clients.are_gone())
    }

    /// Submits the jobs that are due in this instant.
    #[inline(always)]
    pub(super) fn take_arrivals(&mut self) {
        if self.clients.is_some() {
            return self.take_submissions();
        }
        // The bound hands control back to the watchdog if gaps are too short for the clock.
        for _ in 0..STALL_EVENTS {
            self.arrivals.advance();
            let seed = std::mem::replace(&mut self.next_job_seed, self.job_seeds.child(self.meter.arrived + 1));
            self.submit(seed, 0);
            if self.arrivals.next_time() > self.instant_end || self.outcome.is_some() {
                break;
            }
        }
    }

    #[inline(never)]
    fn take_submissions(&mut self) {
        let Some(mut clients) = self.clients.take() else { return };
        while self.arrivals.next_time() <= self.instant_end && self.outcome.is_none() {
            clients.start_session(self.now);
            self.arrivals.advance();
            if clients.present() > limits::CLIENTS {
                self.halt(HaltCause::Crowd);
            }
        }
        clients.submit_due(self.now, self.instant_end, |client, seed| self.submit(seed, client));
        self.clients = Some(clients);
    }

    /// Returns whether the job was admitted.
    #[inline(always)]
    fn submit(&mut self, seed: Seed, client: u32) -> bool {
        let (now, number) = (self.now, self.meter.arrived);
        let class = self.source.class(number, seed);
        let admitted = self.max_jobs.is_none_or(|limit| self.jobs.count() < limit);
        self.meter.count_arrival(now, class, admitted);
        if !admitted {
            self.log.note(now, || EventKind::Rejected { job: number, class });
            return false;
        }
        self.log.note(now, || EventKind::Admitted { job: number, class });
        let shape = self.source.shape(number, seed, class, 0);
        self.log.note_cause(now, || Cause::Shape {
            job: number,
            maps: shape.maps,
            reduces: shape.reduces,
            setup: shape.setup,
        });
        self.meter.tasks_admitted += u64::from(shape.maps) + u64::from(shape.reduces);
        let id = self.jobs.insert(Job {
            number,
            seed,
            arrival: now,
            start: f64::INFINITY,
            factor: shape.size * self.scale.value(),
            work: 0.0,
            next_work: 0.0,
            class,
            key: 0,
            client,
            link: 0,
            phase: Phase::Map,
            reduces: shape.reduces,
            next_task: 0,
            waiting: shape.maps,
            displaced: 0,
            running: 0,
        });
        self.settle_key(id);
        if let Some(sensors) = &mut self.sensors {
            sensors.note_admission(id, &self.jobs);
        }
        match shape.setup > 0.0 {
            true => self.timers.schedule(Timer::SetupEnd(id), now + shape.setup),
            false => self.end_setup(id),
        }
        if self.jobs.count() > limits::BACKLOG {
            self.halt(HaltCause::Backlog);
        } else if shape.maps.max(shape.reduces) > limits::TASKS {
            self.halt(HaltCause::TooManyTasks);
        }
        true
    }
}
