% The built-in PI law as an outside agent, in the language that Octave and Matlab share.
%
% mrsim run day --agent "octave-cli --quiet --no-history scenarios/agents/pi_agent.m"

kp = -0.15;   % nodes per second of error
ki = -0.012;  % the same, added every 30 s

while true
    try
        % Octave's fgetl would wait for the start of the next line.
        text = input('', 's');
    catch
        break  % The input has ended, and so has the replication.
    end
    message = jsondecode(text);

    if strcmp(message.type, 'start')
        setup = message.setup;
        if isempty(setup.slo_response_time)
            error('there is no response time to aim at: add `slo: (response_time: ...)`');
        end
        % A loop swings about its reference, so that lies below the SLO.
        reference = setup.slo_response_time * 115 / 125;
        ki = ki * setup.period / 30;
        low = setup.min_nodes;
        high = setup.max_nodes;
        proportional = 0;
        accumulated = setup.nodes;
        answer = struct('protocol', 1);
    else
        seen = message.observation;
        response = seen.response_time;
        % A starved cluster completes nothing, so an overdue job's age stands in.
        if isempty(response) && any(seen.oldest_job_age > reference)
            response = seen.oldest_job_age;
        end
        if ~isempty(response)
            gap = reference - response;
            proportional = kp * gap;
            % Anti-windup: integrate only as far as the bounds.
            wanted = proportional + accumulated;
            accumulated = accumulated + max(min(ki * gap, max(high - wanted, 0)), min(low - wanted, 0));
        end
        nodes = floor(proportional + accumulated + 0.5);
        answer = struct('sample', message.sample, 'nodes', min(max(nodes, low), high));
    end

    fprintf('%s\n', jsonencode(answer));
    if exist('OCTAVE_VERSION', 'builtin')
        fflush(stdout);
    end
end
