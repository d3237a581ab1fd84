import "./board.js";
import "./forms.js";
import "./keys.js";
import "./live.js";
import "./selection.js";
