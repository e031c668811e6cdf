//! A fitted model.

use std::fmt::{self, Display};

use crate::document::{Document, Documented, Table, display_as_document};
use crate::output::format::number;
use crate::study::argument::OUT;
use crate::study::identify::{DesignAdvice, Identified, POOR_FIT};
use crate::study::linear::Channel;

impl Display for DesignAdvice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.saturation_nodes, self.throughputs.last()) {
            (Some(nodes), _) => write!(out, "Throughput starts to saturate at {nodes} nodes. ")?,
            (None, Some((nodes, _))) => write!(out, "Throughput still grows at {nodes} nodes. ")?,
            (None, None) => {}
        }
        match self.suggested_window {
            Some(window) => write!(out, "A window of {} s is the shortest that is smooth enough", number(window))?,
            None => write!(out, "No window that was tried is smooth enough")?,
        }
        write!(out, "; the model is for one of {} s.", number(self.window))
    }
}

display_as_document!(Identified);

impl Documented for Identified {
    fn document(&self) -> Document {
        let mut document = Document::answering([self.advice(), self.effects()]);
        let title = format!("{}: a model of order {}, sampled every {} s", self.name, self.order, self.model.period);
        document.say_lines([title].into_iter().chain(self.survey.as_ref().map(DesignAdvice::to_string)));
        document.append(Channel::document(&self.channels, self.model.operating_point));
        let rows = self.fits.iter().map(|score| {
            let fits = [score.training, score.held_out].map(|fit| fit.map(|fit| format!("{fit:.1}%")));
            let error = score.held_out_error.map(|error| format!("{} s", number(error)));
            [Some(score.order.to_string())].into_iter().chain(fits).chain([error])
        });
        document.show(Table::new(&["order", "fit", "fit on held-out data", "its RMS error"], "rrrr", rows));
        self.pi.iter().for_each(|analysis| document.say(analysis));
        document
    }
}

impl Identified {
    /// The settings that put the model to use.
    fn advice(&self) -> String {
        let Some(pi) = self.pi.as_ref().filter(|pi| pi.stable) else {
            return "No PI law could be designed on this model.".to_owned();
        };
        if self.score().held_out.is_some_and(|fit| fit < POOR_FIT) {
            return "Do not design a law on this model: it predicts too poorly.".to_owned();
        }
        let model = self.written.as_ref().map(|path| format!(", model: {:?}", path.to_string_lossy()));
        let window = self.survey.as_ref().map(|survey| format!(" and `sensors.window={}`", survey.window));
        format!(
            "For this cluster at about {} nodes, use `control.law=Pi(kp: {}, ki: {}{})` with `sensors.period={}`{}.{}",
            number(self.model.operating_point.nodes.round()),
            number(pi.kp),
            number(pi.ki),
            model.as_deref().unwrap_or_default(),
            self.model.period,
            window.unwrap_or_default(),
            model
                .as_ref()
                .map_or(format!(" Feedforward and `MrCtrl` also need the model, which `{OUT}` saves."), |_| {
                    String::new()
                })
        )
    }

    fn effects(&self) -> String {
        let [nodes, clients, _] = self.channels.each_ref().map(|channel| channel.gain);
        let fit = self.score().held_out.map(|fit| format!(" On data that it was not fitted to, its fit is {fit:.0}%."));
        format!(
            "By the model, response changes by {nodes:+.2} s for each node, and by {clients:+.2} s for each client.{}",
            fit.unwrap_or_default()
        )
    }
}
