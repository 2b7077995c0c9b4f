"""Endpoints without rclpy's default QoS events.

The executor visits each event twice for every callback, and rclpy gives an endpoint two. They only
log a mismatch, which the other end logs too.
"""

try:
    from rclpy import event_handler
except ImportError:  # Humble
    from rclpy import qos_event as event_handler  # type: ignore[no-redef]

NO_PUBLISHER_EVENTS = event_handler.PublisherEventCallbacks(use_default_callbacks=False)
NO_SUBSCRIPTION_EVENTS = event_handler.SubscriptionEventCallbacks(use_default_callbacks=False)
