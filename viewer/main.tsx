import { render } from "preact";
import { App } from "./app.tsx";
import { applyTheme } from "./ui/theme.tsx";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/list.css";
import "./styles/run.css";
import "./styles/stepper.css";
import "./styles/record.css";
import "./styles/step.css";
import "./styles/patterns.css";
import "./styles/charts.css";
import "./styles/eval.css";

applyTheme();
render(<App />, document.getElementById("app") as HTMLElement);
