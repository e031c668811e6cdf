//! The `desque` engine, used as fast as it goes. It cannot cancel, so events carry a generation.

use desque::serial::{Event, Simulation};
use desque::{SimState, SimTime};

use super::{ARRIVAL, Clock, Generations, SERVER};
use crate::models::Model;

/// The bits of a time that is not negative sort as the time does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Time(u64);

impl SimTime for Time {}

struct State<M> {
    /// Taken out during an event, because the model schedules through the simulation that owns it.
    model: Option<Box<M>>,
    generations: Generations,
}

impl<M: Model> SimState<Time> for State<M> {
    #[inline(always)]
    fn is_complete(&self, _: &Time) -> bool {
        self.model.as_ref().is_some_and(|model| model.tally().is_full())
    }
}

type Desque<M> = Simulation<State<M>, Time>;

/// An event of no size, whose box costs no allocation.
#[derive(Debug)]
struct Certain<const TIMER: usize>;

#[derive(Debug)]
struct Cancellable {
    timer: u32,
    generation: u32,
}

impl<M: Model, const TIMER: usize> Event<State<M>, Time> for Certain<TIMER> {
    fn execute(&mut self, simulation: &mut Desque<M>) -> desque::Result {
        handle(simulation, TIMER);
        Ok(())
    }
}

impl<M: Model> Event<State<M>, Time> for Cancellable {
    fn execute(&mut self, simulation: &mut Desque<M>) -> desque::Result {
        if simulation.state().generations.is_current(self.timer as usize, self.generation) {
            handle(simulation, self.timer as usize);
        }
        Ok(())
    }
}

#[inline(always)]
fn handle<M: Model>(simulation: &mut Desque<M>, timer: usize) {
    let mut model = simulation.state_mut().model.take().expect("events do not nest");
    model.handle(simulation, timer);
    simulation.state_mut().model = Some(model);
}

impl<M: Model> Clock for Desque<M> {
    #[inline(always)]
    fn now(&self) -> f64 {
        f64::from_bits(self.current_time().0)
    }

    #[inline(always)]
    fn set(&mut self, timer: usize, delay: f64) {
        let (time, generation) = (Time((self.now() + delay).to_bits()), self.state_mut().generations.renew(timer));
        let scheduled = match timer {
            ARRIVAL => self.schedule(Certain::<ARRIVAL>, time),
            SERVER => self.schedule(Certain::<SERVER>, time),
            _ => self.schedule(Cancellable { timer: timer as u32, generation }, time),
        };
        scheduled.expect("no delay is negative");
    }

    #[inline(always)]
    fn cancel(&mut self, timer: usize) {
        self.state_mut().generations.renew(timer);
    }
}

pub(super) fn run<M: Model>(mut model: M) -> f64 {
    let mut simulation =
        Desque::<M>::new(State { model: None, generations: Generations::new(model.timers()) }, Time(0));
    model.start(&mut simulation);
    simulation.state_mut().model = Some(Box::new(model));
    simulation.run().expect("no event fails");
    simulation.state().model.as_ref().expect("every event puts it back").tally().mean()
}
