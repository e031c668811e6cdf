//! `mrsim lab`.

use std::path::PathBuf;

use clap::Args;

use super::terminal::{Exit, show};
use crate::Result;
use crate::lab::Server;

#[derive(Args)]
pub(super) struct Lab {
    /// Show the lessons in this folder instead of the built-in ones
    #[arg(long, value_name = "FOLDER")]
    lessons: Option<PathBuf>,
    /// The port on 127.0.0.1; 0 takes any free one
    #[arg(long, default_value_t = 7357)]
    port: u16,
    /// Print the address, but do not open a browser
    #[arg(long)]
    no_open: bool,
}

impl Lab {
    pub(super) fn execute(self, json: bool) -> Result<Exit> {
        let server = Server::bind(self.port, self.lessons.as_deref())?;
        let address = server.address();
        show(&address, json)?;
        if !self.no_open {
            // The address is on the screen for a machine without a browser.
            _ = open::that_detached(&address.url);
        }
        server.serve().map(|()| Exit::Done)
    }
}
