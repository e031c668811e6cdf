// The page's state in its address, after the #. People keep such links, so `docs/lab.md` states their format.

const FORMAT = 1;

export const linkTo = (state) => `#${new URLSearchParams({ format: FORMAT, ...state })}`;

/** Writes the state into the address, without a new entry in the history. */
export const remember = (state) => history.replaceState(null, "", linkTo(state));

export const currentLink = () => new URLSearchParams(location.hash.slice(1));

export const isNewer = (link) => Number(link.get("format")) > FORMAT;
