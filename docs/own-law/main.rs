//! Ranks a law of one's own against PI: `cargo run --release -p own-law --example own-law`.

use sim_mapreduce::control::{Action, ControlError, Controller, Custom, Journal, Law, Observation};
use sim_scenarios::study::{CompareOptions, compare};
use sim_scenarios::{Error, Scenario};

/// Orders so many nodes for each client.
struct PerClient(f64);

impl Controller for PerClient {
    fn decide(&mut self, seen: &Observation, _: &mut Journal) -> Result<Action, ControlError> {
        let clients = seen.clients.ok_or_else(|| ControlError::new("this law needs clients to count"))?;
        Ok(Action::resize((self.0 * f64::from(clients)).ceil() as u32))
    }
}

fn main() -> Result<(), Error> {
    let pi = Scenario::load("day", &[])?;
    let own = pi.with_law(Law::Custom(Custom::new("PerClient", |_| PerClient(2.1))))?;
    let contenders = [("PI".to_owned(), pi), ("2.1 nodes a client".to_owned(), own)];
    for standing in compare(&contenders, &CompareOptions::default(), &())?.ranking {
        println!("{standing}");
    }
    Ok(())
}
